"""What was spent: `/sayso usage`, App Home and `sayso usage`."""

import json

import pytest
from pytest import approx

from sayso_handlers.standins.model import call
from tests.product.test_admin import sayso
from tests.product.test_admin_lasting import open_from_home
from tests.product.test_budgets import PRICES, costs
from tests.support.team import ADMIN, ANA, BEN, DEV, OPS, done


@pytest.mark.quick
async def test_usage_adds_up_and_each_person_sees_their_part(office):
    office.configure(f"[channels.C0OPS]\nbudget = {{ day_usd = 50, user_day_usd = 40 }}\n{PRICES}")
    await office.start()
    office.model.script(call("deploy", service="api"), done(), done())
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    await (await office.ask(user=BEN, channel=DEV)).says("All done.")
    await office.idle()
    office.execute(f"UPDATE usage SET cost = NULL WHERE channel = '{DEV}'")
    spent = sum(costs(office)[:2])

    own = await sayso(office, "usage", user=ANA)
    assert f"*Here:* ${spent:.2f} for 2 requests · ${spent:.2f} of $50.00 today" in own
    assert "of $40.00 today" in own and "Approval rate: 100%" in own and "Cache hit rate" in own
    assert DEV not in own and BEN not in own
    assert OPS not in await open_from_home(office, BEN, "Usage")
    for seen in (await sayso(office, "usage"), await open_from_home(office, ADMIN, "Usage")):
        assert f"<@{BEN}>: $0.00 for 1 request (1 of unknown price, left out of the cost)" in seen
        assert f"<#{OPS}>: ${spent:.2f} for 2 requests · ${spent:.2f} of $50.00 today" in seen

    office.execute(
        "UPDATE waits SET opened_at = '2020-01-01 12:00:00', closed_at = '2020-01-01 12:01:30'"
    )
    _, output = await office.command("usage", "--json")
    rows = {(row["by"], row["key"]): row for row in json.loads(output)}
    total = rows["total", ""]
    assert (total["requests"], total["unpriced_requests"], total["approval_rate"]) == (3, 1, 1)
    assert total["cost_usd"] == rows["person", ANA]["cost_usd"] == approx(spent)
    read = sum(usage["cache_read_input_tokens"] for usage in office.model.usages)
    assert total["cache_hit_rate"] == approx(read / total["prompt_tokens"])
    assert rows["day", "2020-01-01"]["seconds_waited"] == 90

    _, output = await office.command("usage", "--since", "7d")
    assert f"${spent:.2f}" in output and "left out of the cost: 1" in output
    assert "2020" not in output
