"""Keep the requests of other programs, and whether a call used someone's own account"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("threads", sa.Column("client", sa.String()))
    op.add_column(
        "calls", sa.Column("is_personal", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "client_requests",
        sa.Column("call_id", sa.String(), sa.ForeignKey("calls.id"), primary_key=True),
        sa.Column("thread_id", sa.String(), sa.ForeignKey("threads.id"), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.Column("consumer", sa.String()),
    )
    op.create_index("ix_client_requests_key", "client_requests", ["key"], unique=True)
