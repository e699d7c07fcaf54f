"""Record who asked for each call, stops, gaps, deleted roots and how long Slack has been away"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.add_column("runs", sa.Column("asks", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("runs", sa.Column("unsure_since", time))
    op.add_column("calls", sa.Column("asks", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("inbox", sa.Column("stored_at", time))
    op.add_column("threads", sa.Column("stops", sa.JSON(), nullable=False, server_default="{}"))
    for table, flag in [("threads", "has_gap"), ("roots", "is_deleted")]:
        op.add_column(
            table, sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false())
        )
