"""The service's settings. Each has one name: `--lsl-peers`, `REWP_LSL_PEERS`, and `lsl_peers` in a file."""

import ipaddress
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FilePath, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from ..common.errors import InputError
from ..common.text import parse_toml, read_text
from ..schema.base import explain

Words = Annotated[
    list[str], NoDecode, BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REWP_", env_ignore_empty=True)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8420
    data: Path = Path("rewp-data")
    token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    hosts: Words = []
    origins: Words = []
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    lsl_peers: Words = []
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        return self

    @property
    def reachable_from_outside(self) -> bool:
        """Whether other machines can reach the service: directly, or through a proxy that `hosts` names."""
        return not all(map(is_loopback, [self.host, *self.hosts]))

    @classmethod
    def gather(cls, config: Path | None = None, **flags: Any) -> Self:
        """Flags overrule the environment, which overrules the file."""
        try:
            in_file = parse_toml(read_text(config)) if config else {}
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{config} is not a settings file: {error}. Write it as TOML.") from None
        in_file = {name.lower().replace("-", "_"): value for name, value in in_file.items()}
        given = {name: value for name, value in flags.items() if value is not None}
        try:
            return cls(**in_file | EnvSettingsSource(cls)() | given)
        except ValidationError as error:
            raise InputError(f"A setting is wrong: {explain(error)}. See `rewp serve --help`.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
