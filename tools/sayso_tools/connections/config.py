"""[connections.NAME], and the keys of it that [mcp.NAME] has too."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from sayso_tools.support.config import Table, Text, well_named
from sayso_tools.support.hosts import is_this_machine


def is_safe_for_tokens(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not re.search(r"[\s#\\]", url):
            is_plain = parts.scheme == "http" and is_this_machine(parts.hostname)
            return (parts.scheme == "https" or is_plain) and "@" not in parts.netloc
    return False


def _safe(url: str) -> str:
    if not is_safe_for_tokens(url):
        raise ValueError("tokens go only to an https:// address, or to this machine")
    return url


def _scope(scope: str) -> str:
    if not re.fullmatch(r"[!#-\[\]-~]+", scope):
        raise ValueError('list each scope by itself, such as ["read", "write"]')
    return scope


class SignInKeys(Table):
    auth: Literal["person", "shared"] | None = None
    client_id: Text | None = None
    client_secret: Text | None = Field(default=None, repr=False)
    issuer: Annotated[Text, AfterValidator(_safe)] | None = None
    scopes: tuple[Annotated[str, AfterValidator(_scope)], ...] | None = None

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if not self.auth and (given := self.model_fields_set & {*SignInKeys.model_fields}):
            raise ValueError(f'`{min(given)}` needs auth = "person" or auth = "shared"')
        if self.client_secret and not self.client_id:
            raise ValueError("`client_secret` needs `client_id`")
        if self.client_id and not self.issuer:
            raise ValueError("`client_id` needs `issuer`, the server that it is registered with")
        return self


class ConnectionTable(SignInKeys):
    url: Annotated[Text, AfterValidator(_safe)]
    auth: Literal["person", "shared"]

    @property
    def is_personal(self) -> bool:
        return self.auth == "person"


ConnectionTables = Annotated[
    Mapping[str, ConnectionTable], AfterValidator(lambda it: well_named(it, "connection"))
]
