"""What became of each row of a `for_each`: counts, a file for people, and a table for the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sayso.agent.definition.prompt import quoted_lines
from sayso.agent.execution.results import SavedDataset, store_dataset
from sayso.domain.arguments import as_json
from sayso.domain.notices import SharedFile
from sayso.domain.surveys import Survey
from sayso.domain.transitions import UNSETTLED, CallState
from sayso.store import blobs, bulks
from sayso.store.tables import Bulk, Call
from sayso.store.thread import ThreadState
from sayso_tools.builtin.data.exports import for_excel
from sayso_tools.builtin.data.stored import Layout, as_csv
from sayso_tools.contract import Arguments

_DONE, _FAILED, _UNKNOWN, _LEFT_OUT, _NOT_RUN = "done", "failed", "unknown", "left out", "not run"
_WORDS = {
    CallState.SUCCEEDED: _DONE,
    CallState.FAILED: _FAILED,
    CallState.UNKNOWN: _UNKNOWN,
    CallState.UNDER_WAY: "still running",
    CallState.REFUSED: "refused",
    CallState.DENIED: "denied",
}
_LISTED = 15


class RowOutcome(NamedTuple):
    number: int
    arguments: Arguments
    outcome: str
    detail: str


class BulkReport:
    def __init__(self, thread: ThreadState, call: Call, *, is_complete: bool = False) -> None:
        """Unless it `is_complete`, rows after the latest have simply not been reached."""
        self._thread, self._bulk = thread, thread.get(Bulk, call.id)
        self._groups = Survey.model_validate(self._bulk.survey).groups
        reached = self._bulk.size if is_complete else self._bulk.position
        rows = bulks.outcomes(thread.tx, call.id)
        self._rows = [
            RowOutcome(row.number, row.arguments, *self._of(row, reached)) for row in rows
        ]
        self._is_whole = all(
            each.outcome == _DONE if row.state else each.outcome != _NOT_RUN
            for row, each in zip(rows, self._rows, strict=True)
        )
        self._counts = Counter(row.outcome for row in self._rows)

    @property
    def counts(self) -> str:
        return f"{', '.join(f'{n:,} {outcome}' for outcome, n in self._counts.most_common())}."

    @property
    def state(self) -> CallState:
        """Of the whole. Rows that were never going to run count for nothing."""
        if not self._counts.keys() & {_DONE, _UNKNOWN, _WORDS[CallState.UNDER_WAY]}:
            return CallState.FAILED
        return CallState.SUCCEEDED if self._is_whole else CallState.PARTIAL

    def share(self) -> str:
        """Posts the file and stores the table. Returns what the model is told."""
        thread = self._thread
        table = as_table(self._rows, "row_outcome", "row_detail")
        blob = blobs.put(thread.tx, thread.id, for_excel(table).encode())
        file = SharedFile(blob=blob, name="outcomes.csv", title=f"Each row: {self.counts[:-1]}")
        thread.outbox.send(file, thread.run.thread_ts)
        layout = Layout("table", ["BIGINT", *["VARCHAR"] * (len(table[0]) - 1)]).dump()
        about = f"A table with the columns {', '.join(table[0])}."
        body = blobs.put(thread.tx, thread.id, as_csv(table).encode())
        name = store_dataset(thread, SavedDataset(body, layout, about, ""))
        told = f"People have a file of every row's outcome. It is stored as {name}. {about}"
        odd = [row for row in self._rows if row.outcome != _DONE and row.detail][:_LISTED]
        lines = [f"Row {row.number}, {row.outcome}: {row.detail[:200]}" for row in odd]
        return f"{told}\n{quoted_lines(chr(10).join(lines))}" if lines else told

    def _of(self, row: Any, reached: int) -> tuple[str, str]:
        if row.state is CallState.UNKNOWN and row.happened is not None:
            return _DONE if row.happened else _FAILED, "Its outcome was found out afterwards."
        if row.state is not None:
            is_told = row.state not in UNSETTLED
            return _WORDS.get(row.state, _NOT_RUN), row.result if is_told else ""
        if row.problem or row.refusal:
            return "invalid" if row.problem else "refused", row.problem or row.refusal
        if row.number > reached:
            return _NOT_RUN, ""
        if row.repeats is not None and self._bulk.leaves_out_exceptions:
            return _LEFT_OUT, repeat_in_words(row.repeats)
        rule = self._groups[row.group].rule
        return _LEFT_OUT, f"It was not approved on the terms that it needs. {rule}".strip()


def repeat_in_words(repeats: int) -> str:
    return (
        f"It is the same as row {repeats}."
        if repeats
        else "It may already have run in this thread."
    )


def as_table(rows: Sequence[tuple[Any, ...]], *more: str) -> list[list[str]]:
    """Each row is its number, its arguments, and a text for each of the `more` columns."""
    names = [*dict.fromkeys(name for _, arguments, *_ in rows for name in arguments)]

    def cells(arguments: Arguments) -> Iterable[str]:
        values = map(arguments.get, names)
        return ("" if it is None else it if isinstance(it, str) else as_json(it) for it in values)

    lines = ([str(number), *cells(arguments), *rest] for number, arguments, *rest in rows)
    return [["row_number", *names, *more], *lines]
