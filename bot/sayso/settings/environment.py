"""The settings that come from variables: tokens, addresses and the database."""

import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from sayso.settings.database_url import passwords_in, read_database_url
from sayso.settings.errors import ConfigError
from sayso_tools.support.config import Table

SHORTEST_SECRET = 8
"""Redacting anything shorter would damage ordinary text."""
TOKENS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "ANTHROPIC_API_KEY")
SIGN_IN_SECRETS = ("SLACK_CLIENT_SECRET", "SAYSO_SECRET_KEY")

_ADDRESSES = ("SLACK_API_URL", "ANTHROPIC_BASE_URL", "SAYSO_PUBLIC_URL")
_DATABASE = "SAYSO_DATABASE_URL"


class Environment(Table):
    slack_bot_token: str | None = Field(default=None, repr=False)
    slack_app_token: str | None = Field(default=None, repr=False)
    slack_signing_secret: str | None = Field(default=None, repr=False)
    slack_api_url: str | None = Field(default=None, repr=False)
    anthropic_api_key: str | None = Field(default=None, repr=False)
    anthropic_base_url: str | None = Field(default=None, repr=False)
    slack_client_id: str | None = None
    slack_client_secret: str | None = Field(default=None, repr=False)
    sayso_secret_key: str | None = Field(default=None, repr=False)
    sayso_public_url: str | None = None
    database_url: str = Field(repr=False)
    database_file: Path | None = None

    @property
    def lacks_database(self) -> bool:
        """Whether opening the database would make an empty one."""
        return self.database_file is not None and not self.database_file.exists()

    @property
    def secret_keys(self) -> list[str]:
        """The one that encrypts comes first."""
        return [*filter(None, map(str.strip, (self.sayso_secret_key or "").split(",")))]

    def secret_values(self) -> list[str]:
        tokens = [getattr(self, name.lower()) for name in TOKENS]
        for_sign_in = [self.slack_client_secret or "", *self.secret_keys]
        tokens += [secret for secret in for_sign_in if len(secret) >= SHORTEST_SECRET]
        # A short password is likely a common word, so it is redacted only as a part of the URL.
        passwords = [
            word if len(word) >= SHORTEST_SECRET else frame.format(word)
            for frame, word in passwords_in(self.database_url)
        ]
        return [secret for secret in (*tokens, *passwords) if secret]


def read_environment(variables: Mapping[str, str], folder: Path) -> Environment:
    names = (*TOKENS, *_ADDRESSES, *SIGN_IN_SECRETS, "SLACK_CLIENT_ID")
    values = {name: _tidy(variables.get(name, "")) for name in names}
    for name, value in values.items():
        if name in TOKENS and not (value.isascii() and value.isprintable()):
            raise _error(name, "it has a curly quote or an invisible character. Paste it again.")
        if name in _ADDRESSES and value and not re.match(r"(?i)https?://[^/\s]", value):
            raise _error(name, "expected an address that starts with https:// or http://.")
    if values["SLACK_BOT_TOKEN"].startswith("xapp-"):
        raise _error("SLACK_BOT_TOKEN", "an xapp- token belongs in SLACK_APP_TOKEN. Swap the two.")
    written = _tidy(variables.get(_DATABASE, "")) or "sqlite:///sayso.db"
    try:
        url, file = read_database_url(written, folder)
    except ValueError as problem:
        raise _error(_DATABASE, str(problem)) from None
    fields = {name.lower(): value or None for name, value in values.items()}
    return Environment(**fields, database_url=url, database_file=file)


def _tidy(value: str) -> str:
    """`docker run --env-file` passes a value on with its quotes."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()).strip()


def _error(name: str, problem: str) -> ConfigError:
    return ConfigError(f"{name} (in the environment or .env): {problem}")
