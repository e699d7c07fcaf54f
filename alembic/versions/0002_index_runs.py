"""Index runs by whether they are live, and by their starter"""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_index("ix_runs_live", "runs", ["ended_at", "started_at"])
    op.create_index("ix_runs_starter", "runs", ["starter", "started_at"])
