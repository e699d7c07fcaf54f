"""Runs migrations on the connection that `sayso.store.maintenance.migrate` passes in."""

from typing import Any, Literal

from alembic import context
from sqlmodel import SQLModel

import sayso.store.tables  # noqa: F401 - fills the metadata

# Drafted migrations name plain column types, so that they outlast changes to the models.
_PLAIN_TYPES = {
    "AutoString": "sa.String()",
    "Enum": "sa.String(32)",
    "UTCDateTime": "sa.DateTime(timezone=True)",
}


def _render(kind: str, item: Any, _: Any) -> str | Literal[False]:
    return (kind == "type" and _PLAIN_TYPES.get(type(item).__name__)) or False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_as_batch=True,  # SQLite alters a table by copying it.
    render_item=_render,
)
with context.begin_transaction():
    context.run_migrations()
