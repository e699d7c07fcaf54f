"""A working copy of the sample team, and a view of its data."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from .cast import channel_id
from .suggestions import POST_AS, Suggestion

_SOURCE = Path(__file__).with_name("sample")
_ORDERS = """
    SELECT CAST(number AS TEXT), customer, item,
        printf('$%.2f', paid / 100.0), printf('$%.2f', refunded / 100.0)
    FROM orders ORDER BY number
"""

SUGGESTIONS = tuple(
    Suggestion(channel_id(channel), text, note)
    for channel, text, note in [
        ("#support", "Refund order 1042", "A question, then a card that you approve yourself."),
        ("#support", "Look up order 1041", "A read needs no approval."),
        ("#support", "Track the parcel for order 1044", "This tool has a bug. See its traceback."),
        ("#support", "Investigate order 1044", "A checklist, and a hand-over to Ada."),
        (
            "#support",
            'call refund_order {"number": 1045, "amount": 500}',
            "Call any tool yourself. This one refuses to refund more than was paid.",
        ),
        ("#finance", "Refund order 1043", "Both Ben and Cy have to approve."),
        ("#finance", "Chart the orders", "A query, drawn as a picture in the thread."),
        ("#dev", "Find the TODO comments and write a task list", "A card with a diff."),
        ("#ops", "Remind us in 15 seconds to look up order 1041", "Watch for a new thread here."),
        ("#ops", "Every weekday at 9, list the orders", "A card for Ben, with the next 3 times."),
        ("#ops", "Remember that we ship on Tuesdays", "It counts once Ben or Cy endorses it."),
        ("#ops", "What do you remember?", "Ask before and after, and then in #lab."),
        (
            "#ops",
            f"{POST_AS} A0PAGER Order 1041 is three days late.",
            "An alerting app posts, which starts a run.",
        ),
        (
            "#lab",
            "Keep searching for the lost blend",
            "It stops at its budget. Ada is warned in her DM.",
        ),
        ("#lab", "What do you remember?", "Nothing that was endorsed in #ops."),
    ]
)


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]


class SampleTeam:
    def __init__(self, folder: Path) -> None:
        """Copy the sample to `folder`, which must not exist yet."""
        self.config = folder / "sayso.toml"
        self._orders = folder / "orders.db"
        self._repository = folder / "repository"
        shutil.copytree(_SOURCE, folder, copy_function=shutil.copyfile)
        with closing(sqlite3.connect(self._orders)) as database:
            database.executescript((folder / "orders.sql").read_text(encoding="utf-8"))

    def tables(self) -> list[Table]:
        with closing(sqlite3.connect(self._orders)) as database:
            orders = [list(row) for row in database.execute(_ORDERS)]
        return [
            Table("Orders", ["Order", "Customer", "Item", "Paid", "Refunded"], orders),
            Table("Repository", ["File", "Lines"], self._files()),
        ]

    def _files(self) -> list[list[str]]:
        rows = []
        for path in sorted(self._repository.rglob("*")):
            try:
                lines = path.read_bytes().splitlines()
            except OSError:  # A folder, or the temporary file of a write that has just ended.
                continue
            rows.append([path.relative_to(self._repository).as_posix(), str(len(lines))])
        return rows
