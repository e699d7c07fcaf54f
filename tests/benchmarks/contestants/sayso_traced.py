"""`sayso`, noting each statement that it gives SQLite."""

from pathlib import Path

from sqlalchemy import Engine, event

from sayso_handlers.cli import main

noted = Path("statements").open("w", buffering=1)  # noqa: SIM115


@event.listens_for(Engine, "connect")
def trace(connection, _):
    connection.set_trace_callback(lambda statement: print(*statement.split(), file=noted))


main()
