"""[mcp.NAME]."""

import re
from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from sayso_tools.connections.config import ConnectionTable, SignInKeys, is_safe_for_tokens
from sayso_tools.support.config import Seconds, Text, well_named


class McpServer(SignInKeys):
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

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.auth and not is_safe_for_tokens(self.url or ""):
            raise ValueError("`auth` needs a `url` that is https://, or on this machine")
        if self.auth and "authorization" in map(str.lower, self.headers):
            raise ValueError("with `auth`, Sayso sets the Authorization header. Remove it")
        return self

    @property
    def connection(self) -> ConnectionTable | None:
        keys = self.model_dump(include={*ConnectionTable.model_fields}, exclude_none=True)
        return ConnectionTable(**keys) if self.auth else None


McpServers = Annotated[Mapping[str, McpServer], AfterValidator(lambda it: well_named(it, "server"))]
