"""The loop's own tools. They need no policy. `run.perform` carries out those that have no body."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.domain.notices import FormField
from sayso_tools.builtin.data import RESULT_TOOLS
from sayso_tools.python.decorator import make_tool


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


NonBlank = Annotated[str, AfterValidator(_not_blank)]
Options = Annotated[list[Annotated[NonBlank, Field(max_length=300)]], Field(max_length=10)]


def _fitted(lines: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(line.split())[:200].strip() for line in lines if line.strip())[:20]


Lines = Annotated[tuple[str, ...], AfterValidator(_fitted)]


def done(summary: NonBlank) -> None:
    """End the run. The summary, in Markdown, is the whole answer that people read."""


def ask_user(
    question: Annotated[NonBlank, Field(max_length=3000)],
    options: Options | None = None,
    multiple: bool = False,
    fields: Annotated[list[FormField], Field(max_length=10)] | None = None,
) -> None:
    """Ask a question, in plain text, and wait. People may always type their own answer.

    Args:
        multiple: Several options may be picked.
        fields: A form, for several facts at once.
    """


def tell(text: NonBlank) -> None:
    """Post a finding, in Markdown, that should not wait for the summary, and go on."""


def think(thought: NonBlank) -> None:
    """Leave a short note for the team on what changed and what comes next."""


def write_plan(steps: Lines, steps_done: int = 0, accepted: Lines = (), gaps: Lines = ()) -> None:
    """Show a checklist for a long task. Call again to update it.

    Args:
        accepted: Results that are settled.
        gaps: What is still unknown.
    """


def escalate(reason: NonBlank) -> None:
    """End the run by handing it to people, when you cannot or should not go on."""


LOOP_TOOLS = {
    function.__name__: make_tool(function, risk="read", built_in=True)
    for function in (done, ask_user, tell, think, write_plan, escalate)
} | {tool.name: tool for tool in RESULT_TOOLS}
# Not in its docstring, which would change its fingerprint and void what is open at an upgrade.
LOOP_TOOLS["query"] = replace(
    LOOP_TOOLS["query"],
    description=f"{LOOP_TOOLS['query'].description} It sees this thread's uploads and results, "
    "not the team's databases.",
)
READERS = frozenset(tool.name for tool in RESULT_TOOLS)
"""Those that take time and give results, so they run as any read does."""
