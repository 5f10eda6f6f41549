"""liblsl's settings, which it reads once, at its first use."""

import configparser
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...common.errors import InputError
from .library import AVAILABLE, pylsl

LOOPBACK = Path(__file__).with_name("loopback.cfg")
FATAL_ONLY, ERRORS_ONLY = "-3", "-2"


def configure(peers: Sequence[str] = (), loopback: bool = False) -> None:
    """Call before any other use of LSL. The lab's own lsl_api.cfg holds, unless `loopback` confines discovery.

    `peers` are hosts to ask directly, where multicast does not pass. One entry may list several, with commas.
    """
    if AVAILABLE:
        pylsl.set_config_content(settings(peers, LOOPBACK if loopback else _lab_file()))


def settings(peers: Sequence[str], path: Path | None) -> str:
    """The text of liblsl's settings: those of the file at `path`, with `peers` added and its log quietened."""
    config = _Config(interpolation=None, strict=False, inline_comment_prefixes=(";",))
    config.read_dict({"lab": {"KnownPeers": "{}"}, "log": {"level": FATAL_ONLY}, "tuning": {}})
    try:
        if path:
            config.read_file(map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()), str(path))
    except configparser.Error as error:
        raise InputError(f"LSL's settings cannot be read: {error}. Correct the file, or remove it.") from None

    hosts = re.findall(r"[^\s,{}]+", ",".join([config["lab"]["KnownPeers"], *peers]))
    for host in hosts:
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\w:.%]*", host):
            raise InputError(f'"{host}" is not an LSL peer. Give host names or addresses, with no port.')
    config["lab"]["KnownPeers"] = "{" + ", ".join(dict.fromkeys(hosts)) + "}"
    if hosts:
        config["tuning"].setdefault("MulticastMinRTT", "0.05")  # how long liblsl waits before it asks the peers
    if config["log"]["level"] == ERRORS_ONLY:  # liblsl logs every outlet that closes as an error
        config["log"]["level"] = FATAL_ONLY
    text = io.StringIO()
    config.write(text)
    return text.getvalue()


class _Config(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr  # liblsl minds the case


def _lab_file() -> Path | None:
    """The file that liblsl would read by itself."""
    named = os.environ.get("LSLAPICFG")
    if named and not Path(named).is_file():
        raise InputError(f"LSLAPICFG names {named}, which does not exist. Correct it, or unset it.")
    places = [named, "lsl_api.cfg", os.path.expanduser("~/lsl_api/lsl_api.cfg"), "/etc/lsl_api/lsl_api.cfg"]  # noqa: PTH111
    return next((Path(place) for place in places if place and Path(place).is_file()), None)
