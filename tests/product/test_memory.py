"""Knowledge: what a channel's approvers have endorsed."""

import pytest

from sayso_handlers.standins.model import ApiError, call, text
from sayso_handlers.standins.slack import buttons
from tests.support.team import BEN, DEV, data_in, done

pytestmark = pytest.mark.databases

FACT = "Deploys freeze on Fridays."


async def prompt_of(team, thread=None, **where):
    """What the model is sent for a new message."""
    team.model.script(done(answer := f"Answer {len(team.model.requests)}."))
    if thread:
        await thread.mention("go on")
    await (thread or await team.ask(**where)).says(answer)
    return team.model.requests[-1]


@pytest.mark.quick
async def test_a_fact_is_known_only_once_endorsed_and_only_in_its_channel(office):
    office.configure(f'[channels.C0OPS]\napprovers = ["{BEN}"]\ntools = {{ remember = "allow" }}\n')
    await office.start()
    office.model.script(done("Hello."), call("remember", fact=FACT))
    earlier = await office.ask()
    await earlier.says("Hello.")
    thread = await office.ask()
    card = await thread.card()
    assert "Approve for an hour" not in buttons(card)
    await thread.click(card, "Approve")
    assert FACT not in (await prompt_of(office)).text

    office.model.script(done())
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert f"({BEN}, " in (known := (await prompt_of(office)).text) and FACT in known
    assert FACT not in (await prompt_of(office, channel=DEV)).text
    assert FACT not in (await prompt_of(office, channel=office.slack.dm("U0ANA"))).text
    first, later = office.model.requests[0], await prompt_of(office, earlier)
    assert FACT in later.new_text and later.system == first.system
    assert later.messages[: len(first.messages)] == first.messages

    ((name,),) = office.query("SELECT substr(id, 1, 8) FROM facts")
    office.model.script(call("recall", words="fridays"), call("forget", id=name), done())
    await (await office.ask(channel=DEV)).says("All done.")
    assert FACT not in office.model.requests[-1].text

    office.model.script(call("forget", id=name), done())
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.says("All done.")
    assert FACT not in (await prompt_of(office)).text
    assert f"{name} is forgotten" in (await prompt_of(office, earlier)).new_text


async def test_what_is_past_the_cap_can_be_recalled(office):
    office.configure("[limits]\nknowledge_characters = 80\n")
    await office.start()
    for fact in (FACT, "Ben is on call."):
        office.model.script(call("remember", fact=fact), done())
        thread = await office.ask()
        await thread.click(await thread.card(), "Approve")
        await thread.says("All done.")
    office.model.script(call("recall", words="when do DEPLOYS stop"), done())
    await (await office.ask()).says("All done.")
    first, second = office.model.requests[-2:]
    assert "Ben is on call." in first.text and FACT not in first.text and "1 more" in first.text
    assert FACT in data_in(second.results[0])


async def test_a_fact_that_lives_on_in_a_summary_is_known_to_be_forgotten(team):
    team.model.script(call("remember", fact=FACT), done())
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    team.execute("UPDATE facts SET text = '', revision = 2")
    team.model.script(ApiError(400, "invalid_request_error", "prompt is too long"), text(FACT))
    assert "not listed here is forgotten" in (await prompt_of(team, thread)).new_text
