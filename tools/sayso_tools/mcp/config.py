"""[mcp.NAME]."""

import re
from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from sayso_tools.support.config import Seconds, Table, Text

_LONGEST_NAME = 32


class McpServer(Table):
    command: Text | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = Field(default_factory=dict)
    cwd: Text | None = None
    url: Text | None = None
    headers: Mapping[str, Text] = Field(default_factory=dict)
    trust_annotations: bool = False
    tasks: bool = True
    connect_timeout: Seconds = 30

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        except ValueError:  # Its message would repeat part of the value.
            pass
        raise ValueError("must be an address that starts with http:// or https://")

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: Mapping[str, str]) -> Mapping[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and re.fullmatch(r"[ -~]+", value)):
                raise ValueError("a header takes a plain name and one line of ASCII text")
        return headers

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.url and (self.args or self.env or self.cwd):
            raise ValueError("`args`, `env` and `cwd` go with `command`, not with `url`")
        if self.command and self.headers:
            raise ValueError("`headers` go with `url`. A command takes `env`")
        return self


def _well_named(servers: Mapping[str, McpServer]) -> Mapping[str, McpServer]:
    """So that the first two underscores of a tool's name always end its server's."""
    for name in servers:
        if len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
            raise ValueError(
                f'"{name}" cannot name a server. Use up to {_LONGEST_NAME} letters and digits, '
                "with a single _ or - between words"
            )
    return servers


McpServers = Annotated[Mapping[str, McpServer], AfterValidator(_well_named)]
