"""Record whether a call has been described, and what was learnt of an unknown outcome"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "calls", sa.Column("is_described", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("calls", sa.Column("happened", sa.Boolean()))
