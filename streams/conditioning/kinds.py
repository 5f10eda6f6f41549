"""Telling EEG from the other channels, by what the source says of them."""

import re
from collections.abc import Sequence

from ...common.channels import electrode
from ...schema.rigs import ChannelKind
from ..source import Channel
from .units import microvolts_per

_ANY_SUFFIX = r"([^a-z].*)?"
_NAMES: dict[ChannelKind, str] = {
    "trigger": r"(status|(ste|device|hardware|digital|dig)?[ _]?(d?trig(ger)?s?|markers?)"
    r"([ _]?(in|channel|value|hardware|stream))?|trg|sti|stim(ulus)?([ _]?channel)?|events?|digi|din)[ _]?\d*",
    "photodiode": r".*(photo[ _]?(diode|sensor|cell)|light[ _]?sensor).*|(photo|diode)[ _]?\d*",
    "eog": r".*eog.*|[hv]eo[lrud]?|(lo|io|so)[12]|[lr]oc|[lr][hv]e(ye)?|h[lr]|v[ab]|(left|right)[ _]?eye",
    "other": r".*(ecg|ekg|emg|aux|counter|time[ _]?stamp|battery|accel|gyro|quality|impedance).*|exg?\d+"
    r"|(pol )?dc ?\d+|(acc|mag)[ _]?[xyz]?|[xyz]([ _]dir)?|(gsr|eda|ppg|resp(iration)?|pleth?|pulse|s[ap]o2|(et)?co2"
    r"|hr|heart[ _]?rate|temp(erature)?|ergo?|bip|misc|dig|pib|sound|light|photic|snore|(air)?flow|thor(ax)?|abdo(men)?"
    r"|analog|digital|audio|mic|other|time|sample|index|packet|package|valid(ity|ation)?|interpolated?|mkidx"
    rf"|rssi|cq|not used|empty|unused){_ANY_SUFFIX}",
}
_TYPES: dict[ChannelKind, str] = {
    "trigger": r"stim|trg|trig(ger)?s?|markers?|events?|status|din",
    "photodiode": r"photo.*|pd",
    "eog": r"[hv]?eog",
    "eeg": r"|eeg.*|exg|s?eeg|ecog|dbs|ref(erence)?|signal|data|unknown|n/?a|none|.*electrode.*|.*volt.*",
}
_COMBINED_TRIGGERS = {"sti 014", "sti014", "sti101"}
_SITE = re.compile(r"(fp|af|ft|fc|tp|cp|po|[nftcpoi]|afp|aff|ff[tc]|ftt|fcc|ttp|ccp|[tc]pp|ppo|poo|oi)(z|\d\d?h?)")
_MAY_BE_ELECTRODE = re.compile(
    r"(?!x\d|pol )[a-z]{0,4}[ _]?\d{0,3}[a-z']?( \(\d+\))?|.*(eeg|exg|chan|mast|ear|nose|nasion|ref|vertex).*"
)
"""Short names with or without a number, and the words that labs use for other electrodes on the head."""
FEWEST_SITES = 4
"""With so many channels named by the 10-05 system, the source is taken to name all its electrodes in such a way."""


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

    keys = list(map(electrode, names))
    # A bipolar channel is named for its first electrode.
    on_scalp = [bool(_SITE.fullmatch(re.split(r"[ _:-]", key)[0])) for key in keys]
    if sum(on_scalp) >= FEWEST_SITES:
        # Clinical files declare every channel in microvolts, whatever is plugged into it.
        for index, key in enumerate(keys):
            said_to_be_eeg = names[index].casefold().startswith("eeg")
            if kinds[index] == "eeg" and not (on_scalp[index] or said_to_be_eeg or _MAY_BE_ELECTRODE.fullmatch(key)):
                kinds[index] = "other"

    if _COMBINED_TRIGGERS.intersection(keys):
        # MNE keeps each line of the trigger port beside their sum.
        for index, name in enumerate(keys):
            if re.fullmatch(r"sti ?\d+", name) and name not in _COMBINED_TRIGGERS:
                kinds[index] = "other"
    return kinds


def _first(patterns: dict[ChannelKind, str], text: str) -> ChannelKind | None:
    for kind, pattern in patterns.items():
        if re.fullmatch(pattern, text):
            return kind
    return None
