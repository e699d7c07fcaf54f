"""Spending limits."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.team import ADMIN, ANA, BEN, DEV, done

pytestmark = pytest.mark.databases

PRICES = """
[prices.claude-sonnet-5-6]
input = 100
output = 1000
cache_read = 20
cache_write = 200
"""


async def runaway(office, config):
    office.configure(f"{config}\n{PRICES}")
    names = count()
    office.model.respond = lambda _: call("read_item", name=str(next(names)))
    await office.start()


def costs(team):
    """Of each request, in dollars, from what the model's side says that it used."""
    return [
        (
            100 * usage["input_tokens"]
            + 1000 * usage["output_tokens"]
            + 20 * usage["cache_read_input_tokens"]
            + 200 * usage["cache_creation_input_tokens"]
        )
        / 1e6
        for usage in team.model.usages
    ]


def warnings(team, admin=ADMIN):
    return [post for post in team.slack.messages(team.slack.dm(admin)) if "80%" in post["text"]]


@pytest.mark.quick
async def test_a_runaway_model_is_stopped_at_its_budget(office):
    config = f'[channels.C0OPS]\nmax_turns = 99\napprovers = ["{BEN}"]\nbudget.run_usd = 1.5'
    await runaway(office, config)
    thread = await office.ask()
    summary = await thread.offers("Continue")
    *earlier, last = costs(office)
    assert sum(earlier) < 1.5 <= sum(earlier) + last and len(earlier) > 2
    assert (await office.runs())[0]["cost_usd"] == pytest.approx(sum(earlier) + last)
    assert "Cost" not in text_of(summary)  # It would read as a fee.
    assert "budget of $1.50" in text_of(summary) and "Read item" in text_of(summary)
    assert (await office.runs())[0]["stop_reason"] == "budget"
    await office.idle()
    assert len(warnings(office)) == 1

    await thread.click(summary, "Continue")
    await office.hint(ANA, "Only an admin or an approver")
    office.model.script(done())
    await thread.click(summary, "Continue", user=BEN)
    await thread.says("All done.")


async def test_a_days_budget_holds_for_every_thread_until_an_admin_allows_more(office):
    config = f'admins = ["{BEN}"]\n[channels.C0OPS]\nmax_turns = 99\nbudget.day_usd = 1.5'
    await runaway(office, config)
    first = await office.ask()
    await first.offers("Continue")
    spent = len(office.model.requests)
    second = await office.ask()
    offer = await second.offers("Continue")
    assert len(office.model.requests) == spent
    await second.click(offer, "Continue")
    await office.hint(ANA, "Only an admin can")

    await second.click(offer, "Continue", user=BEN)
    await office.slack.until(lambda: len(second.saying("used up the budget")) == 2)
    assert sum(costs(office)[:-1]) < 3 <= sum(costs(office))
    await office.idle()
    assert (len(warnings(office, BEN)), len(warnings(office))) == (1, 0)


async def test_a_months_budget_counts_from_its_first_day_and_no_earlier(office):
    await runaway(office, "[channels.C0OPS]\nmax_turns = 99\nbudget.month_usd = 0.8")
    await (await office.ask()).says("$0.80 a month for this channel")
    assert sum(costs(office)[:-1]) < 0.8 <= sum(costs(office))
    first_day = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    office.model.script(done())
    for at, ending in [(first_day, "a month for"), (first_day - timedelta(seconds=1), "All done.")]:
        await office.idle()
        office.execute(f"UPDATE usage SET at = '{at:%Y-%m-%d %H:%M:%S.%f}'")
        await (await office.ask(user=BEN)).says(ending)


async def test_a_persons_budget_follows_them_between_channels(office):
    await runaway(office, "[agent]\nmax_turns = 99\nbudget.user_day_usd = 0.8")
    await (await office.ask()).says("a day for the requester")
    await (await office.ask(channel=DEV)).says("I changed nothing")
    office.model.script(done())
    await (await office.ask(user=BEN)).says("All done.")


async def test_a_budget_needs_a_price(office):
    office.configure('[dms]\nmodel = "my-own"\nbudget.month_usd = 10\n')
    code, output = await office.command("run", "--port", "0")
    assert code == 1 and "prices.my-own: a budget needs this model's price" in output


async def test_a_spent_budget_is_no_way_past_the_reviewer(office):
    office.configure(f'[agent]\nreview = "all"\nbudget.run_usd = 0.01\n{PRICES}')
    office.model.script(done("Unchecked."))
    await office.start()
    thread = await office.ask()
    await thread.says("used up the budget")
    assert not thread.saying("Unchecked.")
