"""Telling EEG from the other channels, by what the source says of them."""

import re
from collections.abc import Sequence

from ...common.channels import electrode
from ...schema.rigs import ChannelKind
from ..source import Channel
from .units import microvolts_per

_ANY_SUFFIX = r"([^a-z].*)?"
_NAMES: dict[ChannelKind, str] = {
    "trigger": r"(status|(ste|device|hardware|digital)?[ _]?(trig(ger)?s?|markers?)([ _]?(in|channel|value|hardware))?"
    r"|trg|sti|stim(ulus)?([ _]?channel)?|events?|digi)[ _]?\d*",
    "photodiode": r".*(photo[ _]?(diode|sensor|cell)|light[ _]?sensor).*|(photo|diode)[ _]?\d*",
    "eog": r".*eog.*|[hv]eo[lrud]?|(lo|io|so)[12]|[lr]oc|[lr][hv]e(ye)?|h[lr]|v[ab]|(left|right)[ _]?eye",
    "other": r".*(ecg|ekg|emg|aux|counter|time[ _]?stamp|battery|accel|gyro|quality|impedance).*|exg?\d+"
    r"|(acc|mag)[ _]?[xyz]?|[xyz]([ _]dir)?|(gsr|eda|ppg|resp(iration)?|pleth?|pulse|spo2|temp(erature)?|erg|bip|misc"
    r"|analog|digital|audio|mic|other|time|sample|index|packet|package|valid(ity|ation)?|interpolated?|mkidx"
    rf"|rssi|cq|not used|empty|unused){_ANY_SUFFIX}",
}
_TYPES: dict[ChannelKind, str] = {
    "trigger": r"stim|trg|trig(ger)?s?|markers?|events?|status",
    "photodiode": r"photo.*|pd",
    "eog": r"[hv]?eog",
    "eeg": r"|eeg.*|exg|s?eeg|ecog|dbs|ref(erence)?|signal|data|unknown|n/?a|none|.*electrode.*|.*volt.*",
}
_COMBINED_TRIGGERS = {"sti 014", "sti014", "sti101"}


def guess_kinds(names: Sequence[str], channels: Sequence[Channel]) -> list[ChannelKind]:
    """Each channel's kind. Many connectors type everything as EEG, so a name or a unit may overrule that type."""
    has_voltages = any(microvolts_per(channel.unit) for channel in channels)
    kinds: list[ChannelKind] = []
    for name, channel in zip(names, channels, strict=True):
        named = _first(_NAMES, electrode(name))
        typed = _first(_TYPES, channel.type.strip().casefold()) or "other"
        if typed == "eeg" and has_voltages and not microvolts_per(channel.unit):
            typed = "other"
        is_counter = typed == "trigger" and re.search("counter|mkidx", name, re.IGNORECASE)
        kinds.append(named if named and (typed in ("eeg", "other") or is_counter) else typed)

    if _COMBINED_TRIGGERS.intersection(map(electrode, names)):
        # MNE keeps each line of the trigger port beside their sum.
        for index, name in enumerate(map(electrode, names)):
            if re.fullmatch(r"sti ?\d+", name) and name not in _COMBINED_TRIGGERS:
                kinds[index] = "other"
    return kinds


def _first(patterns: dict[ChannelKind, str], text: str) -> ChannelKind | None:
    for kind, pattern in patterns.items():
        if re.fullmatch(pattern, text):
            return kind
    return None
