"""Record descriptions, checks of unknown outcomes, what Slack shows, and its rate limits"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "calls", sa.Column("is_described", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("calls", sa.Column("happened", sa.Boolean()))
    op.add_column(
        "outbox", sa.Column("is_shown", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.create_table(
        "rate_limits",
        sa.Column("method", sa.String(), primary_key=True),
        sa.Column("refilled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("blocked_until", sa.DateTime(timezone=True), nullable=False),
    )
