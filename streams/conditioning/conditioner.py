"""Converting what a source sends to EEG in microvolts and markers, alike for files and live streams."""

from bisect import bisect, insort
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ...engine.marker import Marker
from ...engine.timing import UNKNOWN_GAP
from ...schema.limits import MAX_EEG_CHANNELS, MAX_RATE, MIN_RATE
from ...schema.rigs import ChannelKind, Rig
from ..source import Batch, Channel, Layout
from .photodiode import PhotodiodeTimer
from .polarity import PolarityCorrector
from .rigs import resolve
from .triggers import TriggerDecoder
from .units import UnitScaler, is_count, microvolts_per


class Conditioner:
    """Picks the EEG, corrects its unit and polarity, decodes triggers and moves markers by the display's delay.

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

        eeg = [index for index, kind in enumerate(self.kinds) if kind == "eeg"]
        in_a_row = eeg and eeg[-1] - eeg[0] + 1 == len(eeg)
        self._eeg = slice(eeg[0], eeg[-1] + 1) if in_a_row else np.array(eeg, int)  # A slice copies nothing.
        self._declared = np.array([self._declared_scale(channel) for channel in layout.channels])
        certain = bool(self.rig.unit or self.rig.scale) or not check
        self._scaler = UnitScaler(self._declared[self._eeg], layout.rate, certain)
        self._polarity = PolarityCorrector(self.channels, layout.rate, self.rig.polarity if check else 1)
        self._triggers = {
            names.index(name): TriggerDecoder(name, layout.rate, self.rig.trigger_mask, self.rig.trigger_hold)
            for name in self.rig.triggers or ()
        }
        self._breaks: list[float] = []
        """The stamp, as sent, of the first sample after each break that a trigger channel noted."""
        self._photodiode = None
        if "photodiode" in self.kinds:
            self._light = self.kinds.index("photodiode")
            self._photodiode = PhotodiodeTimer(names[self._light], layout.rate, self.rig.delay)

    @property
    def settled(self) -> bool:
        """Whether the unit has been checked against the signal, so that `scales` will not change again."""
        return self._scaler.settled

    @property
    def scales(self) -> np.ndarray:
        """Microvolts in one unit of each channel as it is sent. It is 1 where the unit is no voltage."""
        return self._declared * np.where(np.isin(self.kinds, ["eeg", "eog"]), self._scaler.correction, 1)

    def convert(self, batch: Batch) -> Batch:
        """Convert the next batch. The first quarter second of EEG may come with a later one, once its unit is known."""
        return self._polarity.correct(self._convert(batch))

    def convert_file(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Convert a whole recording. Unlike `convert`, this can correct its polarity from the first sample on."""
        return self._polarity.correct_file(map(self._convert, batches))

    def _convert(self, batch: Batch) -> Batch:
        samples, stamps = batch.samples, batch.stamps
        if not len(stamps):
            samples = np.empty((0, len(self.kinds)), np.float32)
        out = self._scaler.convert(samples[:, self._eeg], stamps)
        out.commands = batch.commands
        out.markers += batch.markers
        out.notices[:0] = batch.notices
        if len(stamps):
            for index, trigger in self._triggers.items():
                for stamp in trigger.decode(samples[:, index], stamps, out):
                    insort(self._breaks, stamp)
            if self._photodiode:
                self._photodiode.append(samples[:, self._light], stamps)
        if len(out.markers) > len(batch.markers):
            out.markers.sort(key=lambda marker: marker.stamp)
        if self._photodiode or self.rig.delay:
            out.markers = [self._delayed(marker, out) for marker in out.markers]
        if self._breaks:
            # The engine and the report know a break by a jump in the stamps.
            out.stamps = out.stamps + UNKNOWN_GAP * np.searchsorted(self._breaks, out.stamps, "right")
            out.markers = [replace(m, stamp=m.stamp + UNKNOWN_GAP * bisect(self._breaks, m.stamp)) for m in out.markers]
        return out

    def _delayed(self, marker: Marker, out: Batch) -> Marker:
        delay = self.rig.delay
        if self._photodiode:
            out.notices += self._photodiode.update(marker.stamp)
            delay = self._photodiode.delay
        sample = None if marker.sample is None else marker.sample + round(delay * self.layout.rate)
        return replace(marker, stamp=marker.stamp + delay, sample=sample)

    def _declared_scale(self, channel: Channel) -> float:
        if self.rig.scale:
            return self.rig.scale * (microvolts_per(self.rig.unit or "uV") or 1.0)
        return microvolts_per(self.rig.unit or channel.unit) or 1.0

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
        counts = [channel.unit for channel in self.layout.channels if channel.type == "eeg" and is_count(channel.unit)]
        if counts and not (self.rig.unit or self.rig.scale):
            raise InputError(
                f'{source} has its EEG in "{counts[0]}", and does not say how many microvolts one count is. '
                "Set the rig's `scale` to that number, which the amplifier's manual gives."
            )
