"""Index runs by whether they are live, and by their starter"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    live = sa.text("ended_at IS NULL")
    op.create_index(
        "ix_runs_live", "runs", ["started_at"], sqlite_where=live, postgresql_where=live
    )
    op.create_index("ix_runs_starter", "runs", ["starter", "started_at"])
