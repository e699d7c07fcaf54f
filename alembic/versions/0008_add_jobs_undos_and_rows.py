"""Record pending jobs, what can be undone, and the rows of for_each"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_TIME = sa.DateTime(timezone=True)


def _flag(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _needed(name: str, kind: Any, *more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False)


def upgrade() -> None:
    op.add_column("threads", sa.Column("undoes", sa.String()))
    for name in ("slept_turn", "sleeps"):
        op.add_column("runs", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("stopped_by", sa.String()))
    for name in ("is_bulk", "is_row", "is_callback_failure"):
        op.add_column("calls", _flag(name))
    for name in ("row_risk", "undoes", "undo_key", "callback_token", "callback"):
        op.add_column("calls", sa.Column(name, sa.String()))
    op.add_column("calls", sa.Column("lasts", sa.BigInteger()))
    op.add_column("waits", sa.Column("ends_at", _TIME))
    op.add_column("waits", sa.Column("poll_at", _TIME))
    op.add_column("waits", sa.Column("poll_every", sa.BigInteger()))
    op.add_column("waits", sa.Column("job_state", sa.JSON()))
    op.add_column("waits", _flag("is_unwanted"))
    op.drop_index("ix_calls_parent_id", "calls")
    op.create_index("ix_calls_steps", "calls", ["parent_id", "turn"])

    op.create_table(
        "undos",
        sa.Column("call_id", sa.String(), sa.ForeignKey("calls.id"), primary_key=True),
        _needed("thread_id", sa.String(), sa.ForeignKey("threads.id")),
        sa.Column("own_thread_id", sa.String(), sa.ForeignKey("threads.id")),
        _needed("channel", sa.String()),
        sa.Column("thread_ts", sa.String()),
        _needed("starter", sa.String()),
        _needed("people", sa.JSON()),
        _needed("line", sa.String()),
        _needed("arguments", sa.JSON()),
        sa.Column("result", sa.String()),
        _needed("state", sa.String(32)),
        sa.Column("due_at", _TIME),
        sa.Column("key", sa.String()),
        sa.Column("asked_by", sa.String()),
        sa.Column("attempt_id", sa.String()),
        _needed("failures", sa.Integer()),
        _needed("round", sa.Integer()),
        sa.Column("next_at", _TIME),
        sa.Column("receipt_key", sa.String()),
    )
    op.create_index("ix_undos_thread_id", "undos", ["thread_id"])
    op.create_index("ix_undos_own_thread_id", "undos", ["own_thread_id"])
    op.create_index("ix_undos_live", "undos", ["state", "due_at"])
    op.create_index("ix_undos_key", "undos", ["key", "state"])

    op.create_table(
        "bulks",
        sa.Column("call_id", sa.String(), sa.ForeignKey("calls.id"), primary_key=True),
        _needed("thread_id", sa.String(), sa.ForeignKey("threads.id")),
        _needed("tool", sa.String()),
        _needed("fingerprint", sa.String()),
        _needed("size", sa.Integer()),
        _needed("warnings", sa.String()),
        _needed("surveyed_under", sa.String()),
        sa.Column("survey", sa.JSON()),
        _needed("leaves_out_exceptions", sa.Boolean()),
        _needed("position", sa.Integer()),
        _needed("went_on_after", sa.Integer()),
        sa.Column("people_checked_at", _TIME),
    )
    op.create_index("ix_bulks_thread_id", "bulks", ["thread_id"])
    op.create_table(
        "bulk_rows",
        sa.Column("call_id", sa.String(), sa.ForeignKey("bulks.call_id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        _needed("arguments", sa.JSON()),
        _needed("problem", sa.String()),
        _needed("refusal", sa.String()),
        sa.Column("group", sa.Integer()),
        sa.Column("repeats", sa.Integer()),
    )
