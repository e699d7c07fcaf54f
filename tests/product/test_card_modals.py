"""The buttons and modals of cards and questions, and cards that are sent by DM."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import DropResponse, Error, buttons, text_of
from tests.support.team import ANA, BEN, OPS, done, live_buttons, think

SHIPPING = '''

from typing import Annotated, Literal

from pydantic import Field


@tool(risk="write")
async def ship(
    label: str,
    ctx: ToolContext,
    boxes: Annotated[int, Field(le=10)] = 1,
    speed: Literal["slow", "fast"] = "slow",
    insured: bool = False,
    address: dict | None = None,
    papers: str = "",
    weight: float | None = None,
) -> str:
    """Send a parcel."""
    given = {name: value for name, value in locals().items() if name != "ctx"}
    await perform("ship", ctx, arguments=given)
    return "shipped"
'''
PARCEL = {
    "label": "tea",
    "boxes": 2,
    "speed": "fast",
    "insured": False,
    "address": {"city": "Kyoto"},
    "papers": "one\ntwo\n",
    "weight": 1.5,
}


async def open_modal(thread, message, label, user=ANA):
    await thread.click(message, label, user=user)
    return await thread.slack.until(lambda: thread.slack.modal(user))


def inputs(modal):
    return {block["block_id"]: block for block in modal["blocks"] if block["type"] == "input"}


def option(block, label):
    return next(o["value"] for o in block["element"]["options"] if o["text"]["text"] == label)


@pytest.fixture
def edit(office):
    """Starts the bot, has it propose a parcel, and opens that card's Edit modal."""

    async def edit(config="", **arguments):
        with (office.folder / "ops_tools.py").open("a") as tools:
            tools.write(SHIPPING)
        office.configure(config)
        office.model.script(call("ship", **PARCEL | arguments), done())
        await office.start()
        thread = await office.ask()
        return thread, inputs(await open_modal(thread, await thread.card(), "Edit"))

    return edit


async def shipped(thread):
    await thread.says("All done.")
    [effect] = thread.team.effects("ship")
    return effect["arguments"]


@pytest.mark.quick
async def test_each_argument_gets_the_input_that_suits_it_and_the_edit_runs(office, edit):
    thread, fields = await edit()
    card = await thread.card()
    assert {name: block["element"]["type"] for name, block in fields.items()} == {
        "label": "plain_text_input",
        "boxes": "plain_text_input",
        "speed": "static_select",
        "insured": "static_select",
        "address": "plain_text_input",
        "papers": "plain_text_input",
        "weight": "plain_text_input",
    }
    entered = {
        "label": "<!channel> &amp; 12",
        "boxes": "3",
        "speed": None,
        "insured": option(fields["insured"], "Yes"),
        "address": '{"city": "Uji"}',
        "weight": None,
    }
    assert await office.slack.submit(ANA, entered) == {}

    assert await shipped(thread) == PARCEL | {
        "label": "<!channel> &amp; 12",
        "boxes": 3,
        "speed": "slow",
        "insured": True,
        "address": {"city": "Uji"},
        "weight": None,
    }
    assert "this version will not run" in await thread.settled(card)
    assert thread.saying(f"Edited by <@{ANA}>")
    assert f"edited by <@{ANA}>" in text_of(await thread.says("All done."))


async def test_an_argument_with_no_value_is_named_in_words_and_left_out_of_the_headline(edit):
    thread, _ = await edit(address=None, papers="null")
    card = text_of(await thread.card())
    assert "Address: no value" in card and "Papers: null" in card
    assert "address" not in (await thread.card())["text"]


async def test_values_that_an_input_could_spoil_stay_exactly_as_they_were(office, edit):
    awkward = {
        "label": " tea\r\n\u202e ",
        "address": {"lines": ["x" * 4_000]},
        "papers": "one\ntwo\n",
        "weight": 1e-9,
    }
    thread, fields = await edit(**awkward)
    assert fields["label"]["element"]["initial_value"] == r'" tea\r\n\u202e "'
    assert "Leave it empty to keep it" in fields["address"]["hint"]["text"]
    assert await office.slack.submit(ANA, {"boxes": "3", "papers": "one\r\ntwo"}) == {}
    assert await shipped(thread) == PARCEL | awkward | {"boxes": 3}


async def test_a_value_too_long_to_show_can_be_replaced(office, edit):
    thread, _ = await edit(papers="long\n" * 1_000)
    assert await office.slack.submit(ANA, {"papers": "short"}) == {}
    assert await shipped(thread) == PARCEL | {"papers": "short"}


async def test_mistakes_are_shown_under_their_inputs_and_nothing_runs(office, edit):
    await edit("[limits]\nargument_bytes = 1000\nargument_depth = 4\n")
    # Slack keeps what was typed, so each try puts back what the last one changed.
    at_first = {"label": "tea", "boxes": "2", "address": '{"city": "Kyoto"}'}
    for entered, place, words in [
        ({}, "label", "Nothing has changed"),
        ({"label": "mate", "boxes": "11"}, "boxes", "less than or equal to 10"),
        ({"address": "{city"}, "address", "not valid JSON"),
        ({"address": "[1]"}, "address", "should be an object"),
        ({"address": '{"a": 1e999}'}, "address", "finite"),
        ({"address": '{"a": [[[1]]]}'}, "address", "more than 4 levels"),
        ({"papers": "x" * 1_000}, "papers", "1,000 bytes"),
    ]:
        errors = await office.slack.submit(ANA, at_first | entered)
        assert list(errors) == [place]
        assert words in errors[place]
    await office.idle()
    assert office.effects() == []


async def test_an_open_modal_outlives_a_restart(office, edit):
    thread, _ = await edit()
    await office.restart()
    assert await office.slack.submit(ANA, {"boxes": "3"}) == {}
    assert await shipped(thread) == PARCEL | {"boxes": 3}


async def test_a_modal_or_button_of_a_replaced_card_is_refused(office, edit):
    thread, _ = await edit(f'[channels.C0OPS]\napprovers = ["{ANA}", "{BEN}"]\nquorum = 2\n')
    card = await thread.card()
    await open_modal(thread, card, "Edit", BEN)
    assert await office.slack.submit(BEN, {"boxes": "5"}) == {}
    await thread.settled(card)

    await office.slack.submit(ANA, {"boxes": "9"})
    assert "Please use the new card" in text_of(office.slack.modal(ANA))
    await thread.click(card, "Edit", user=BEN)
    await office.hint(BEN, "Please use the new card")
    refusals = office.query("SELECT actor FROM events WHERE kind = 'refused' ORDER BY id")
    assert refusals == [(ANA,), (BEN,)]
    await thread.click(await thread.card(), "Approve")
    assert await shipped(thread) == PARCEL | {"boxes": 5}


async def test_a_reason_for_denying_reaches_the_model_and_the_card(team):
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    team.slack.fail("views.open", Error("expired_trigger_id"))
    await thread.click(card, "Deny with a reason")
    await team.hint(ANA, "click again")

    await open_modal(thread, card, "Deny with a reason")
    assert await team.slack.submit(ANA, {"reason": "Not on a Friday <!here>"}) == {}
    await thread.says("All done.")
    assert "Not on a Friday" in team.model.requests[1].results[0].text
    assert "Not on a Friday" in await thread.settled(card)
    assert team.effects() == []
    await thread.click(card, "Edit")
    await team.hint(ANA, "already settled")


async def test_a_grant_is_offered_for_a_write_but_not_for_what_cannot_be_undone(team):
    deploys = [call("deploy", service=service) for service in ("api", "web")]
    team.model.script(*deploys, ScriptedReply(think(), call("delete_item", name="x")), done())
    thread = await team.ask()
    card = await thread.card()
    always = ["Approve", "Deny", "Edit", "Deny with a reason"]
    assert buttons(card) == [
        *always,
        "Approve for this thread",
        "Approve for an hour",
        "Show details",
    ]
    assert "Expires" in text_of(card)
    await thread.click(card, "Approve for this thread")

    deletion = await thread.says("can't be undone")
    assert buttons(deletion) == [*always, "Show details"]
    assert len(team.effects("deploy")) == 2
    await thread.click(deletion, "Deny")
    assert "under a standing approval" in text_of(await thread.says("All done."))


@pytest.mark.parametrize(("label", "deployed"), [("Approve all", ["b", "c"]), ("Deny all", [])])
async def test_one_click_decides_every_card_that_is_still_open(team, label, deployed):
    team.model.script(
        ScriptedReply(*(call("deploy", service=service) for service in "abc")), done()
    )
    thread = await team.ask()
    group = await thread.offers(label)
    await thread.click((await thread.cards(3))[0], "Deny")
    await thread.click(group, label)
    await thread.says("All done.")
    await thread.settled(group)
    assert sorted(effect["service"] for effect in team.effects()) == deployed
    await team.idle()
    assert team.slack.ephemerals == []


async def test_several_options_are_ticked_and_then_submitted(team):
    options = ["Red", "Green", "Blue"]
    team.model.script(call("ask_user", question="Colours?", options=options, multiple=True), done())
    thread = await team.ask()
    question = await thread.offers("Submit")
    ticks, submit = (
        block["block_id"] for block in question["blocks"] if block["type"] == "actions"
    )
    await thread.click(question, "Submit")
    await team.hint(ANA, "Tick at least one")

    assert await team.slack.act(ANA, question, ticks, "tick", ["0"])
    assert await team.slack.act(ANA, question, submit, "submit_ticks", state={ticks: ["0", "2"]})
    await thread.says("All done.")
    answer = team.model.requests[1].results[0].text
    assert [colour for colour in options if colour in answer] == ["Red", "Blue"]
    assert len(team.slack.ephemerals) == 1


@pytest.mark.quick
async def test_a_form_gives_the_model_every_field(team):
    fields = [{"name": kind.title(), "type": kind} for kind in ("text", "number", "date", "person")]
    fields.append({"name": "Size", "type": "select", "options": ["Small", "Large"]})
    team.model.script(call("ask_user", question="Details?", fields=fields), done())
    thread = await team.ask()
    question = await thread.offers("Answer")
    fields = inputs(await open_modal(thread, question, "Answer")).values()
    form = {block["label"]["text"]: block for block in fields}
    entered = {"Text": "oolong", "Number": "2.5", "Date": "2031-02-03", "Person": BEN}
    entered["Size"] = option(form["Size"], "Large")
    by_block = {form[name]["block_id"]: value for name, value in entered.items()}
    assert await team.slack.submit(ANA, by_block) == {}

    await thread.says("All done.")
    answer = team.model.requests[1].results[0].text
    assert all(value in answer for value in ("oolong", "2.5", "2031-02-03", BEN, "Large"))
    assert f"Answered by <@{ANA}>" in await thread.settled(question)


async def test_a_copy_by_dm_is_posted_once_says_where_it_is_from_and_settles(office):
    office.configure(f'[channels.C0OPS]\napprovers = ["{BEN}"]\nnotify = "dm"\n')
    office.model.script(call("deploy", service="api"), done())
    slack, dm = office.slack, office.slack.dm(BEN)
    slack.fail("chat.postMessage", DropResponse(), when=lambda sent: sent["channel"] == dm)
    await office.start()
    thread = await office.ask()
    [copy] = await slack.until(lambda: slack.messages(dm))
    assert f"Requested in <#{OPS}>" in text_of(copy)
    assert "Requested in" not in text_of(await thread.card())

    await open_modal(thread, copy, "Deny with a reason", BEN)
    assert await slack.submit(BEN, {"reason": "Too risky"}) == {}
    await thread.says("All done.")
    await office.idle()
    [copy] = slack.messages(dm)
    assert "Too risky" in text_of(copy)
    assert live_buttons(copy) == []


async def test_a_hint_for_someone_who_left_the_channel_goes_to_their_dm(team):
    team.model.script(call("deploy", service="api"))
    thread = await team.ask()
    card = await thread.card()
    team.slack.add_channel(OPS, "ops", members=[ANA])
    await thread.click(card, "Approve", user=BEN)
    assert (await team.hint(BEN, "can decide"))["channel"] == team.slack.dm(BEN)
