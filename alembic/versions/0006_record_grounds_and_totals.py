"""Record why each call was gated, and what it adds to totals"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("calls", sa.Column("proposed_at", sa.DateTime(timezone=True)))
    op.add_column("calls", sa.Column("grounds", sa.JSON()))
    op.add_column("calls", sa.Column("judged_at", sa.DateTime(timezone=True)))
    op.create_index("ix_calls_proposed_at", "calls", ["proposed_at"])
    op.create_index("ix_attempts_started_at", "attempts", ["started_at"])
    op.create_table(
        "ledger",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("call_id", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("amount", sa.String(), nullable=False),
        sa.Column("counts", sa.Boolean(), nullable=False),
        sa.Column("before", sa.String(), nullable=False),
        sa.Column("after", sa.String(), nullable=False),
    )
    op.create_index("ix_ledger_key", "ledger", ["key", "at", "id"])
    op.create_index("ix_ledger_call_id", "ledger", ["call_id"])
