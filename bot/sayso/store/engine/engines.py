"""How each kind of database is connected to."""

from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine, event

from sayso.domain.arguments import as_json

_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
# A link that has gone silent fails within about ten seconds.
_LINK: dict[str, Any] = {
    "connect_timeout": 5,
    "target_session_attrs": "read-write",
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


def sqlite(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": 10, "check_same_thread": False, "cached_statements": 512},
        poolclass=NullPool,
        hide_parameters=True,
        json_serializer=as_json,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def postgres(url: URL) -> Engine:
    return create_engine(
        url,
        poolclass=NullPool,
        hide_parameters=True,
        json_serializer=as_json,
        connect_args=postgres_arguments(url),
    )


def postgres_arguments(url: URL) -> dict[str, Any]:
    """For the driver, which is not to send a BEGIN of its own. The URL overrules our defaults."""
    _, theirs = url.get_dialect()().create_connect_args(url)
    return {**_LINK, **theirs, "autocommit": True}
