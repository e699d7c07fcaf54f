"""The sample's work that ends later, is taken back, or comes in rows."""

import pytest
import pytest_asyncio

from sayso_handlers.playground.stage import Stage
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import ADA, BEN, Visitor, press

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]

JOBS = "C0JOBS"
BACK = "The website is back on version 41. Customers can order."


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def visitor(no_real_keys):
    async with Stage(None) as stage:
        yield Visitor(stage)
        assert stage.slack.violations == []


async def test_a_rollback_goes_on_by_itself_and_after_talk_but_not_after_a_stop(visitor):
    stopped, alone, talked = [await visitor.take_suggestion("Roll back") for _ in range(3)]
    await press(stopped, "Stop")
    await talked.says("Started:")
    await talked.reply("How is it going?")
    await talked.says("It is still under way")
    await talked.reply("And now?")
    await visitor.slack.until(lambda: len(talked.saying("It is still under way")) == 2)

    for thread in (alone, talked):
        assert "Done: *Roll back the website*" in text_of(await thread.says(BACK, 60))
    await stopped.says("Finished")
    await stopped.reply("hello")
    await stopped.says("I am a scripted model")
    assert not stopped.saying(BACK)


async def test_a_timer_goes_on_after_talk(visitor):
    thread = await visitor.take_suggestion("call wait")
    await thread.offers("Stop")
    await thread.reply("Still there?")
    await thread.says("It is still under way")

    assert "Time is up." in text_of(await thread.says("`wait` returned", 60))


async def test_timed_access_is_ended_early_or_ends_by_itself(visitor):
    thread = await visitor.take_suggestion("access to the till")
    assert "ends 1 minute after it starts" in text_of(await thread.card())
    await press(thread, "Approve")
    receipt = await thread.offers("Undo")
    assert receipt["blocks"][0]["text"] == "You have access to the till."
    await thread.click(receipt, "Undo")
    await thread.says("Undone: *Give access to the till*, as")

    thread = await visitor.ask(JOBS, "Give me access to the stockroom for a second")
    await press(thread, "Approve")
    await thread.says("Its time was up")


async def test_the_safe_is_overdue_until_ada_settles_it(visitor):
    thread = await visitor.take_suggestion("access to the safe")
    await press(thread, "Approve")
    overdue = await thread.says("The lock does not answer.", 60)
    await thread.click(overdue, "I have undone it", user=ADA)

    assert "by hand" in await thread.settled(overdue)


async def test_the_spreadsheet_has_a_large_a_repeated_and_an_invalid_row(visitor):
    thread = await visitor.take_suggestion("Refund these")
    card = await thread.card()
    for words in ("5 rows · Amount 151.75", f"1 row needs <@{BEN}>", "same as row 2", "Row 6 ·"):
        assert words in text_of(card)
    await thread.click(card, "Leave out exceptions")

    assert "3 done, 2 left out, 1 invalid" in text_of(await thread.says("I went through"))
    assert [await visitor.refunded(number) for number in (1042, 1043)] == ["$12.00", "$0.00"]


async def test_without_a_spreadsheet_it_asks_for_one(visitor):
    await (await visitor.ask(JOBS, "Refund these")).says("Attach a spreadsheet")
