from datetime import date

import pytest

from sayso import ToolContext, ToolError, tool
from sayso.testing import call_tool
from sayso_tools.waits import NeedsConfirmation, NeedsInput


@tool(risk="read")
def weekday(day: date, short: bool = False) -> dict[str, str]:
    """Name a date's day of the week."""
    return {"day": day.strftime("%a" if short else "%A")}


@tool(risk="write")
async def sign(channel: str, ctx: ToolContext) -> str:
    """Sign the visitors' book."""
    (ctx.workspace / "book").write_text(f"{ctx.requester} {ctx.channel} {channel}")
    return ctx.idempotency_key


@tool(risk="write")
def book(ctx: ToolContext) -> str:
    """Book a room."""
    if not ctx.answers:
        raise NeedsInput("Which room?")
    if not ctx.confirmed:
        raise NeedsConfirmation("It is the last one.")
    return ctx.answers[0]


def test_a_test_can_answer_and_confirm():
    with pytest.raises(NeedsInput):
        call_tool(book)
    with pytest.raises(NeedsConfirmation):
        call_tool(book, answers=["Oak"])
    assert call_tool(book, answers=["Oak"], confirmed=True) == "Oak"
    assert call_tool(book, answers="Oak", confirmed=True) == "Oak"


def test_arguments_and_results_are_converted_as_for_the_model():
    assert call_tool(weekday, {"day": "2026-01-01"}) == '{"day":"Thursday"}'


@pytest.mark.parametrize("arguments", [None, {"day": "soon"}, {"day": "2026-01-01", "shrot": True}])
def test_arguments_that_the_agent_would_refuse_are_refused(arguments):
    with pytest.raises(ToolError):
        call_tool(weekday, arguments)


def test_an_async_tool_gets_the_context_that_the_test_sets(tmp_path):
    context = {"requester": "U0ANA", "channel": "C0OPS", "workspace": tmp_path}
    assert call_tool(sign, {"channel": "tv"}, **context, idempotency_key="once") == "once"
    assert (tmp_path / "book").read_text() == "U0ANA C0OPS tv"


async def test_it_works_in_an_async_test_and_each_call_has_its_own_key(tmp_path):
    assert len({call_tool(sign, {"channel": "tv"}, workspace=tmp_path) for _ in range(2)}) == 2


def test_what_the_tool_raises_is_passed_on(tmp_path):
    with pytest.raises(FileNotFoundError):
        call_tool(sign, {"channel": "tv"}, workspace=tmp_path / "missing")


def test_a_plain_function_is_not_a_tool():
    with pytest.raises(TypeError, match="@tool"):
        call_tool(len)
