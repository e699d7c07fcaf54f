"""The settings that come from variables: tokens, addresses and the database."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pydantic import Field

from sayso.settings.errors import ConfigError
from sayso_tools.support.config import Table

SHORTEST_SECRET = 8
"""Redacting anything shorter would damage ordinary text."""
TOKENS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "ANTHROPIC_API_KEY")

_ADDRESSES = ("SLACK_API_URL", "ANTHROPIC_BASE_URL")
_DATABASE = "SAYSO_DATABASE_URL"


class Environment(Table):
    slack_bot_token: str | None = Field(default=None, repr=False)
    slack_app_token: str | None = Field(default=None, repr=False)
    slack_signing_secret: str | None = Field(default=None, repr=False)
    slack_api_url: str | None = Field(default=None, repr=False)
    anthropic_api_key: str | None = Field(default=None, repr=False)
    anthropic_base_url: str | None = Field(default=None, repr=False)
    database_url: str = Field(repr=False)
    database_file: Path | None = None

    def secret_values(self) -> list[str]:
        tokens = [getattr(self, name.lower()) for name in TOKENS]
        return [secret for secret in (*tokens, *_passwords_in(self.database_url)) if secret]


def read_environment(variables: Mapping[str, str], folder: Path) -> Environment:
    values = {name: _tidy(variables.get(name, "")) for name in (*TOKENS, *_ADDRESSES)}
    for name, value in values.items():
        if name in TOKENS and not (value.isascii() and value.isprintable()):
            raise _error(name, "it has a curly quote or an invisible character. Paste it again.")
        if name in _ADDRESSES and value and not re.match(r"(?i)https?://[^/\s]", value):
            raise _error(name, "expected an address that starts with https:// or http://.")
    if values["SLACK_BOT_TOKEN"].startswith("xapp-"):
        raise _error("SLACK_BOT_TOKEN", "an xapp- token belongs in SLACK_APP_TOKEN. Swap the two.")
    url, file = _database(_tidy(variables.get(_DATABASE, "")) or "sqlite:///sayso.db", folder)
    fields = {name.lower(): value or None for name, value in values.items()}
    return Environment(**fields, database_url=url, database_file=file)


def _tidy(value: str) -> str:
    """`docker run --env-file` passes a value on with its quotes."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()).strip()


def _database(url: str, folder: Path) -> tuple[str, Path | None]:
    scheme, separator, rest = url.partition("://")
    if separator and scheme.lower() in ("postgres", "postgresql"):
        return f"postgresql://{rest}", None
    if scheme.lower() != "sqlite":
        raise _error(_DATABASE, "expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")
    path, mark, query = rest.partition("?")
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise _error(_DATABASE, "name a file after three slashes, as in sqlite:///sayso.db.")
    file = folder / Path(unquote(path[1:])).expanduser()
    escaped = str(file).replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{escaped}{mark}{query}", file


def _passwords_in(url: str) -> list[str]:
    """A short password is likely a common word, so it is redacted only as a part of the URL."""
    places = [("password={}", word) for word in parse_qs(url.partition("?")[2]).get("password", [])]
    if login := re.match(r"postgresql://[^:/]*:(.+)@", url):
        places += [(":{}@", login[1]), (":{}@", unquote(login[1]))]
    return [word if len(word) >= SHORTEST_SECRET else place.format(word) for place, word in places]


def _error(name: str, problem: str) -> ConfigError:
    return ConfigError(f"{name} (in the environment or .env): {problem}")
