"""A database's URL, from the forms that providers hand out to the one that the store takes."""

import re
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlencode

POSTGRES_FORM = "postgresql://USER:PASSWORD@HOST/NAME"

# A suffix names the driver of whatever program the URL was written for. Sayso brings its own.
_POSTGRES_SCHEME = re.compile(r"(?i)(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://")
_SQLITE_SCHEME = re.compile(r"(?i)sqlite(?:\+pysqlite|\+aiosqlite)?://")

# People paste a password as it is. It ends at the first @ that an address follows.
_HOST = r"(?:\[[\da-fA-F]*:[\w:.%]+\]|[\w.%-]*)(?::\d*)?"
_OPTION = r"(?:(?:user|host|options|passfile|\w*name|password|ssl\w+)=[^&]*|\w+=[^&@]*)?"
_POSTGRES = re.compile(
    rf"(?:(?P<user>[^:/]*)(?::(?P<password>.*?))?@)??(?P<hosts>{_HOST}(?:,{_HOST})*)"
    rf"(?P<name>/[^/?]*)?(?:\?(?P<options>{_OPTION}(?:&{_OPTION})*))?"
)
_FOR_OTHER_DRIVERS = {
    "connection_limit",
    "pgbouncer",
    "pool_timeout",
    "prepare_threshold",
    "prepareThreshold",
    "prepared_statement_cache_size",
    "statement_cache_size",
    "supa",
}
_SSL_MODES = {"true": "require", "false": "disable"}


def names_postgres(url: str) -> bool:
    return bool(_POSTGRES_SCHEME.match(url))


def read_database_url(url: str, folder: Path) -> tuple[str, Path | None]:
    """With SQLite's file. The ValueError for a bad one repeats no part of it."""
    rest = url.partition("://")[2]
    if names_postgres(url):
        return _postgres(rest), None
    if _SQLITE_SCHEME.match(url):
        return _sqlite(rest, folder)
    raise ValueError(f"expected sqlite:///FILE or {POSTGRES_FORM}. No other database is supported.")


def passwords_in(url: str) -> list[tuple[str, str]]:
    """Each way to write each password of a URL that has been read, with its frame in the URL."""
    options = parse_qsl(url.partition("?")[2])
    found = [("password={}", quote(word, "")) for name, word in options if "password" in name]
    if login := re.match(r"postgresql://[^:/]*:([^@/]+)@", url):
        found.append((":{}@", login[1]))
    return [(frame, form) for frame, word in found for form in (word, unquote(word))]


def _postgres(rest: str) -> str:
    if not (parts := _POSTGRES.fullmatch(rest)) or "\0" in unquote(rest):
        raise ValueError(
            f"expected {POSTGRES_FORM}. A port is a number, as in HOST:5432, "
            "and options come last, as in ?sslmode=require&connect_timeout=10."
        )
    written = (parts["user"], parts["password"])
    login = ":".join(quote(each, safe="%") for each in written if each is not None)
    hosts, options = parts["hosts"], _options(parts["options"] or "")
    if "," in hosts or "%" in hosts:  # Several, or a socket's folder: SQLAlchemy wants an option.
        places = [re.split(r":(?=\d*$)", each) for each in hosts.split(",")]
        options["host"] = ",".join(unquote(host.strip("[]")) for host, *_ in places)
        options["port"] = ",".join("".join(port) or "5432" for _, *port in places)
        hosts = ""
    name = quote(parts["name"] or "", safe="/%")
    query = urlencode(options, doseq=True, quote_via=quote)
    return f"postgresql://{login and f'{login}@'}{hosts}{name}{query and f'?{query}'}"


def _options(query: str) -> dict[str, str | list[str]]:
    """The driver judges the rest, and names any that it does not know."""
    options: dict[str, str | list[str]] = {}
    for name, values in parse_qs(query).items():
        last = values[-1]
        if name == "ssl":
            options.setdefault("sslmode", _SSL_MODES.get(last.lower(), last))
        elif name not in _FOR_OTHER_DRIVERS and (name, last) != ("schema", "public"):
            options[name] = values if name == "host" else last
    return options


def _sqlite(rest: str, folder: Path) -> tuple[str, Path]:
    path, mark, query = rest.partition("?")
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise ValueError("name a file after three slashes, as in sqlite:///sayso.db.")
    file = folder / Path(unquote(path[1:])).expanduser()
    escaped = str(file).replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{escaped}{mark}{query}", file
