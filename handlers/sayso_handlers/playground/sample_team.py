"""A working copy of the sample team, and a view of its data."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from sayso_handlers.evals.made_up_ids import channel_id
from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.builtin.shell.config import ShellConfig
from sayso_tools.contract import ToolError

from .shell_lines import SAMPLE_TOKEN
from .suggestions import Suggestion

_SOURCE = Path(__file__).with_name("sample")
_PASSWORD = "oolong-for-two"
_ORDERS = """
    SELECT CAST(number AS TEXT), customer, item,
        printf('$%.2f', paid / 100.0), printf('$%.2f', refunded / 100.0)
    FROM orders ORDER BY number
"""

_SUGGESTIONS = tuple(
    Suggestion(channel_id(channel), text, note)
    for channel, text, note in [
        ("#support", "Refund order 1042", "A question, then a card that you approve yourself."),
        ("#support", "Look up order 1041", "A read needs no approval."),
        ("#support", "Track the parcel for order 1044", "This tool has a bug. See its traceback."),
        ("#support", "Investigate order 1044", "A question, then a hand-over to Ada."),
        (
            "#support",
            'call refund_order {"number": 1045, "amount": 500}',
            "Call any tool yourself. This one refuses to refund more than was paid.",
        ),
        ("#finance", "Refund order 1043", "Both Ben and Cy have to approve."),
        ("#finance", "Refund orders 1041 and 1045", "Two cards at once, and Approve all."),
        ("#finance", "Sum up last year's sales", "5,000 rows are stored, and summed in SQL."),
        ("#shipping", "Book a courier for order 1041", "The tool asks. Today needs a card."),
        (
            "#shipping",
            "Email the customer of order 1044",
            "It shows its plan and hangs, so its outcome is unknown. Then ask again.",
        ),
        ("#shipping", "Restock the sencha", "An MCP server, with questions of its own."),
        ("#shipping", "Report a damaged parcel", "Checkboxes, and then a form."),
        ("#dev", "Find the TODO comments and write a task list", "A card with a diff."),
        ("#dev", 'call count_lines {"file": "src/cart.js"}', "A command, declared in the config."),
        ("#dev", "call read_channel", "What was said here lately."),
        (
            "#safety",
            "Maybe refund $1 of order 1041",
            "The reviewer doubts it. Let the card expire.",
        ),
        (
            "#safety",
            "Keep searching for the lost blend",
            "The turn cap. The side panel shows compaction.",
        ),
        ("#safety", "Drop table orders", "A forbidden pattern. The model never sees it."),
        ("#safety", "Opening hours?", "A keyword, answered without the model."),
        (
            "#safety",
            f'call remember {{"fact": "The till opens with {_PASSWORD}"}}',
            "A secret is redacted.",
        ),
        ("#accounts", "Show my calendar", "Sign in from your DM, then Share or Keep private."),
        ("#accounts", "Put a tasting in my calendar on Friday", "The card says whose account."),
        ("#shell", "Fix the failing test", "Commands in a sandbox, then one card, and Undo."),
        ("#admin", "/sayso help", "Every command. Home, on the left, has more."),
        ("#admin", "/sayso tools", "What is on here. Ada also sees what is off, and why."),
        ("#admin", "/sayso tool track_parcel auto", "Only Ada may. Then track order 1041."),
        ("#admin", "/sayso config", "Ada can change approvers and instructions."),
        ("#admin", "/sayso usage", "This month's spend."),
        ("#admin", "/sayso pause", "Ada's kill switch. /sayso resume lifts it."),
        (
            "#lab",
            "Keep searching for the lost blend",
            "It stops at its budget. Ada is warned in her DM.",
        ),
        ("#lab", "Keep trying to track the parcel", "It is made to think, then to hand over."),
        ("#lab", "Go round in circles", "Its plans are sent back, and then it is stopped."),
    ]
)


@dataclass(frozen=True)
class ShownTable:
    title: str
    columns: list[str]
    rows: list[list[str]]


class SampleTeam:
    def __init__(self, folder: Path, calendar_port: int) -> None:
        """Copy the sample to `folder`, which must not exist yet."""
        self.config = folder / "sayso.toml"
        self.calendar_command = (str(folder / "calendar_server.py"), str(calendar_port))
        self._orders = folder / "orders.db"
        self._repository = folder / "repository"
        shutil.copytree(_SOURCE, folder, copy_function=shutil.copyfile)
        variables = f"TILL_PASSWORD={_PASSWORD}\nCALENDAR_PORT={calendar_port}\n"
        variables += f"CI_TOKEN={SAMPLE_TOKEN}\n"
        (folder / ".env").write_text(variables, encoding="utf-8")
        with closing(sqlite3.connect(self._orders)) as database:
            database.executescript((folder / "orders.sql").read_text(encoding="utf-8"))

    def suggestions(self) -> list[Suggestion]:
        """It tries the sandbox, to say beforehand if the shell cannot work on this machine."""
        folder = self.config.parent
        try:
            Workbench(ShellConfig(), folder).sandbox(folder / "till").probe()
        except ToolError as error:
            shell, note = channel_id("#shell"), f"This won't work here. {error}"
            return [replace(s, note=note) if s.channel == shell else s for s in _SUGGESTIONS]
        return list(_SUGGESTIONS)

    def tables(self) -> list[ShownTable]:
        with closing(sqlite3.connect(self._orders)) as database:
            orders = [list(row) for row in database.execute(_ORDERS)]
        return [
            ShownTable("Orders", ["Order", "Customer", "Item", "Paid", "Refunded"], orders),
            ShownTable("Repository", ["File", "Lines"], self._files()),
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
