"""Converting what a source sends to EEG in microvolts and markers, alike for files and live streams."""

from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ...engine.marker import Marker
from ...schema.limits import MAX_EEG_CHANNELS, MAX_RATE, MIN_RATE
from ...schema.rigs import ChannelKind, Rig
from ..source import Batch, Channel, Layout
from .photodiode import PhotodiodeTimer
from .rigs import resolve
from .triggers import TriggerDecoder
from .units import UnitScaler, microvolts_per


class Conditioner:
    """Picks the EEG, scales it to microvolts, decodes triggers and moves markers by the display's delay.

    Any chunking gives the same result, and so does `Conditioner(c.layout, c.rig)`. `triggers` is True for
    the rig's trigger channels, a name for that channel alone, or False for none. With `check` off, a source
    that cannot be decoded is read all the same, in its declared units.
    """

    def __init__(
        self, layout: Layout, rig: str | Rig | None = None, triggers: str | bool = True, *, check: bool = True
    ) -> None:
        self.rig = resolve(layout, rig, triggers)
        names = list(self.rig.kinds)
        self.kinds: list[ChannelKind] = list(self.rig.kinds.values())
        self.channels = [name for name, kind in self.rig.kinds.items() if kind == "eeg"]
        described = zip(names, self.kinds, layout.channels, strict=True)
        self.layout = replace(layout, channels=tuple(Channel(name, kind, old.unit) for name, kind, old in described))
        if check:
            self._check()

        self.scales = np.array([microvolts_per(self.rig.unit or channel.unit) or 1.0 for channel in layout.channels])
        """Microvolts to each channel's declared unit; 1 where that is no voltage."""
        eeg = [index for index, kind in enumerate(self.kinds) if kind == "eeg"]
        in_a_row = eeg and eeg[-1] - eeg[0] + 1 == len(eeg)
        self._eeg = slice(eeg[0], eeg[-1] + 1) if in_a_row else np.array(eeg, int)  # a slice copies nothing
        self._scaler = UnitScaler(self.scales[self._eeg], layout.rate, certain=bool(self.rig.unit) or not check)
        self._triggers = {
            names.index(name): TriggerDecoder(name, self.rig.trigger_mask, self.rig.trigger_hold)
            for name in self.rig.triggers or ()
        }
        self._photodiode = None
        if "photodiode" in self.kinds:
            self._light = self.kinds.index("photodiode")
            self._photodiode = PhotodiodeTimer(names[self._light], layout.rate, self.rig.delay)

    def convert(self, batch: Batch) -> Batch:
        """The first quarter second of EEG may come out with a later batch, once its unit is checked."""
        samples, stamps = batch.samples, batch.stamps
        if not len(stamps):
            samples = np.empty((0, len(self.kinds)), np.float32)
        out = self._scaler.convert(samples[:, self._eeg], stamps)
        out.markers += batch.markers
        out.notices[:0] = batch.notices
        if len(stamps):
            for index, trigger in self._triggers.items():
                trigger.decode(samples[:, index], stamps, out)
            if self._photodiode:
                self._photodiode.append(samples[:, self._light], stamps)
        if len(out.markers) > len(batch.markers):
            out.markers.sort(key=lambda marker: marker.stamp)
        if self._photodiode or self.rig.delay:
            out.markers = [self._delayed(marker, out) for marker in out.markers]
        return out

    def _delayed(self, marker: Marker, out: Batch) -> Marker:
        delay = self.rig.delay
        if self._photodiode:
            out.notices += self._photodiode.update(marker.stamp)
            delay = self._photodiode.delay
        sample = None if marker.sample is None else marker.sample + round(delay * self.layout.rate)
        return replace(marker, stamp=marker.stamp + delay, sample=sample)

    def _check(self) -> None:
        source = f'"{self.layout.name}"' if self.layout.name else "The source"
        if not self.channels:
            found = ", ".join(f"{name} ({kind})" for name, kind in list(self.rig.kinds.items())[:12]) or "none"
            raise InputError(
                f'{source} holds no EEG. Its channels: {found}. If some are EEG, give them the kind "eeg" in a rig.'
            )
        if len(self.channels) > MAX_EEG_CHANNELS:
            raise InputError(
                f"{source} has {len(self.channels)} EEG channels, and the limit is {MAX_EEG_CHANNELS}. "
                'Give those that you can spare the kind "other" in a rig.'
            )
        if not MIN_RATE <= self.layout.rate <= MAX_RATE:
            rate = f"is sampled at {self.layout.rate:g} Hz" if self.layout.rate else "has no regular rate"
            raise InputError(f"{source} {rate}. Record EEG at {MIN_RATE:g} to {MAX_RATE:g} Hz.")
