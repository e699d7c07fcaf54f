"""Record who has signed in, and which calls wait for that"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("waits", sa.Column("account", sa.String()))
    op.create_index("ix_waits_account", "waits", ["account"])
    op.create_table(
        "sign_ins",
        sa.Column("owner", sa.String(), primary_key=True),
        sa.Column("connection", sa.String(), primary_key=True),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
