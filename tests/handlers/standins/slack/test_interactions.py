"""Modals, App Home, controls and commands, between the Slack server and a real Bolt app."""

import asyncio

import pytest
from aiohttp.test_utils import TestServer as LocalServer
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook.async_client import AsyncWebhookClient

from sayso_handlers.standins.slack import buttons, text_of

ANA = "U0ANA"


def plain(text):
    return {"type": "plain_text", "text": text}


def option(value):
    return {"text": plain(value.title()), "value": value}


RED, BLUE = COLOURS = [option("red"), option("blue")]
GO = {"type": "actions", "elements": [{"type": "button", "text": plain("Go"), "value": "7"}]}


def field(id, type="plain_text_input", *, optional=False, **element):
    element = {"type": type, "action_id": "it", **element}
    block = {"type": "input", "block_id": id, "label": plain(id.title()), "element": element}
    return block | {"optional": optional}


def modal(*blocks, title="Edit", **fields):
    view = {"type": "modal", "title": plain(title), "submit": plain("Save"), "blocks": [*blocks]}
    return view | fields


async def error_of(call):
    with pytest.raises(SlackApiError) as refusal:
        await call
    return refusal.value.response["error"]


class Bot:
    """Records what it hears, and acks with `answer`, or not at all when that is None."""

    def __init__(self, slack, web):
        self.slack, self.web = slack, web
        self.heard = []
        self.answer = {}
        self.app = AsyncApp(client=web, signing_secret=slack.signing_secret)
        self.app.use(self.hear)

    async def hear(self, body, ack):
        self.heard.append(body)
        if self.answer is None:
            await asyncio.Future()
        return await ack(**self.answer)

    async def trigger(self):
        assert await self.slack.command(ANA, "C0OPS", "/sayso")
        return self.heard.pop()["trigger_id"]

    async def show(self, view):
        return (await self.web.views_open(trigger_id=await self.trigger(), view=view))["view"]

    async def push(self, view):
        return await self.web.views_push(trigger_id=await self.trigger(), view=view)

    async def post(self, *blocks):
        await self.web.chat_postMessage(channel="C0OPS", text="Card", blocks=[*blocks])
        return self.slack.messages("C0OPS")[-1]

    def responder(self):
        return AsyncWebhookClient(self.heard[-1]["response_url"], retry_handlers=[])


@pytest.fixture(params=["socket", "http"])
async def bot(request, slack, web):
    bot = Bot(slack, web)
    if request.param == "http":
        async with LocalServer(bot.app.web_app(), host="127.0.0.1") as server:
            slack.request_url = str(server.make_url("/slack/events"))
            yield bot
    else:
        handler = AsyncSocketModeHandler(bot.app, slack.app_token)
        await handler.connect_async()
        await slack.until(lambda: slack.connections)
        yield bot
        await handler.close_async()


async def test_a_trigger_opens_one_modal_for_its_person(slack, web, bot):
    trigger = await bot.trigger()
    await web.views_open(trigger_id=trigger, view=modal(field("why", initial_value="Late"), GO))
    assert text_of(slack.modal(ANA)) == "Edit\nWhy\nLate\nGo\nSave"
    assert slack.modal("U0BEN") is None
    assert await error_of(web.views_open(trigger_id=trigger, view=modal())) == (
        "exchanged_trigger_id"
    )
    assert await error_of(web.views_open(trigger_id="1.2", view=modal())) == "invalid_trigger_id"
    slack.trigger_lifetime = 0
    assert await error_of(bot.show(modal())) == "expired_trigger_id"


async def test_a_modal_needs_a_submit_for_its_inputs_and_a_short_title(slack, bot):
    unsubmittable = modal(field("why"))
    del unsubmittable["submit"]
    assert await error_of(bot.show(unsubmittable)) == "invalid_arguments"
    assert await error_of(bot.show(modal(title="x" * 25))) == "invalid_arguments"
    assert (slack.modal(ANA), len(slack.violations)) == (None, 2)
    await bot.show(modal(field("why"), title="x" * 24))


async def test_an_update_needs_the_current_hash_and_an_open_view(slack, web, bot):
    first = await bot.show(modal(external_id="edit"))
    await web.views_update(external_id="edit", hash=first["hash"], view=modal(title="New"))
    stale = web.views_update(view_id=first["id"], hash=first["hash"], view=modal(title="Old"))
    assert await error_of(stale) == "hash_conflict"
    assert (slack.modal(ANA)["id"], slack.modal(ANA)["title"]) == (first["id"], plain("New"))
    await slack.close_modal(ANA)
    assert await error_of(web.views_update(view_id=first["id"], view=modal())) == "not_found"
    assert bot.heard == []


async def test_modals_stack_three_deep_and_close_from_the_top(slack, bot):
    root = await bot.show(modal())
    await bot.push(modal(title="Two", clear_on_close=True, notify_on_close=True))
    await bot.push(modal(title="Three"))
    assert await error_of(bot.push(modal())) == "push_limit_reached"
    await slack.close_modal(ANA)
    assert slack.modal(ANA)["previous_view_id"] == root["id"]
    await slack.close_modal(ANA)
    assert slack.modal(ANA) is None
    assert [(body["type"], body["is_cleared"]) for body in bot.heard] == [("view_closed", True)]


async def test_a_submission_reports_every_kind_of_input(slack, bot):
    cases = [
        (field("a", initial_value="kept"), ..., {"value": "kept"}),
        (field("b", initial_value="gone", optional=True), "", {"value": None}),
        (field("c", "number_input", is_decimal_allowed=True), "-1.5", {"value": "-1.5"}),
        (field("d", "datepicker"), "2027-01-31", {"selected_date": "2027-01-31"}),
        (field("e", "checkboxes", options=COLOURS, optional=True), ..., {"selected_options": []}),
        (field("f", "static_select", options=COLOURS), "red", {"selected_option": RED}),
        (field("g", "multi_static_select", options=COLOURS), ["red"], {"selected_options": [RED]}),
        (field("h", "users_select"), "U0BEN", {"selected_user": "U0BEN"}),
        (field("i", "multi_users_select"), [ANA], {"selected_users": [ANA]}),
        (field("j", "conversations_select"), "C0OPS", {"selected_conversation": "C0OPS"}),
    ]
    await bot.show(modal(*(block for block, _, _ in cases), private_metadata="17"))
    values = {block["block_id"]: value for block, value, _ in cases if value is not ...}
    assert await slack.submit(ANA, values) == {}
    view = bot.heard[0]["view"]
    assert view["state"]["values"] == {
        block["block_id"]: {"it": {"type": block["element"]["type"], **held}}
        for block, _, held in cases
    }
    assert (view["private_metadata"], slack.modal(ANA)) == ("17", None)


async def test_the_client_holds_back_bad_input(slack, bot):
    count = {"type": "number_input", "is_decimal_allowed": False}
    cases = [
        (field("blank"), " ", "x"),
        (field("long"), "x" * 3001, "x" * 3000),
        (field("capped", max_length=2), "abc", "ab"),
        (field("short", min_length=2), "a", "ab"),
        (field("word", **count), "NaN", "0"),
        (field("fraction", **count), "1.5", "1"),
        (field("low", **count, min_value="2"), "1", "2"),
        (field("high", **count, max_value="9"), "10", "9"),
        (field("many", "multi_users_select", max_selected_items=1), [ANA, "U0BEN"], [ANA]),
    ]
    await bot.show(modal(*(block for block, _, _ in cases)))
    bad = {block["block_id"]: value for block, value, _ in cases}
    assert (await slack.submit(ANA, bad)).keys() == bad.keys()
    assert bot.heard == []
    assert await slack.submit(ANA, {block["block_id"]: good for block, _, good in cases}) == {}


async def test_nobody_can_enter_what_the_modal_does_not_offer(slack, bot):
    private = field("where", "conversations_select", filter={"include": ["private"]})
    colour = field("colour", "static_select", options=COLOURS)
    await bot.show(modal(colour, private, field("who", "users_select")))
    for values in ({"colour": "pink"}, {"where": "C0OPS"}, {"who": "U0NOBODY"}, {"typo": "x"}):
        with pytest.raises(LookupError):
            await slack.submit(ANA, values)


async def test_the_ack_decides_what_becomes_of_the_modal(slack, bot):
    first = await bot.show(modal(field("why", initial_value="x")))
    bot.answer = {"response_action": "errors", "errors": {"why": "Say more"}}
    assert await slack.submit(ANA, {}) == {"why": "Say more"}
    assert slack.modal(ANA) == first
    bot.answer = {"response_action": "update", "view": modal(title="New")}
    assert await slack.submit(ANA, {}) == {}
    assert (slack.modal(ANA)["id"], slack.modal(ANA)["title"]) == (first["id"], plain("New"))
    bot.answer = {"response_action": "push", "view": modal()}
    await slack.submit(ANA, {})
    assert slack.modal(ANA)["previous_view_id"] == first["id"]
    bot.answer = {"response_action": "clear"}
    await slack.submit(ANA, {})
    assert slack.modal(ANA) is None


async def test_a_bad_or_missing_ack_leaves_the_modal_open(slack, bot):
    first = await bot.show(modal())
    bot.answer = {"response_action": "errors", "errors": {"nowhere": "Wrong"}}
    assert [*await slack.submit(ANA, {})] == [""]
    bot.answer = {"response_action": "update", "view": modal(title="x" * 25)}
    assert [*await slack.submit(ANA, {})] == [""]
    bot.answer, slack.ack_timeout = None, 0.1
    assert [*await slack.submit(ANA, {})] == [""]
    assert slack.modal(ANA) == first
    assert [v.error for v in slack.violations] == ["invalid_errors", "invalid_arguments"]


async def test_an_external_select_offers_what_the_app_suggests(slack, bot):
    view = await bot.show(modal(field("colour", "external_select")))
    with pytest.raises(LookupError):
        await slack.submit(ANA, {"colour": "blue"})
    bot.answer = {"options": [option(str(number)) for number in range(101)]}
    assert await slack.suggest(ANA, view, "colour", "it", "all") == []
    assert [violation.method for violation in slack.violations] == ["block_suggestion"]
    bot.answer = {"option_groups": [{"label": plain("Cold"), "options": [BLUE]}]}
    assert await slack.suggest(ANA, view, "colour", "it", "bl") == []
    assert await slack.suggest(ANA, view, "colour", "it", "blu") == [BLUE]
    assert bot.heard[-1]["value"] == "blu"
    bot.answer = {}
    await slack.submit(ANA, {"colour": "blue"})
    assert bot.heard[-1]["view"]["state"]["values"]["colour"]["it"]["selected_option"] == BLUE


async def test_home_is_opened_published_and_clicked(slack, web, bot):
    await slack.open_home(ANA)
    await slack.acked()
    event = bot.heard[0]["event"]
    assert (event["type"], event["tab"], event["user"]) == ("app_home_opened", "home", ANA)
    home = {"type": "home", "blocks": [GO]}
    old = (await web.views_publish(user_id=ANA, view=home))["view"]
    await web.views_publish(user_id=ANA, view=home, hash=old["hash"])
    stale = web.views_publish(user_id=ANA, view=home, hash=old["hash"])
    assert await error_of(stale) == "hash_conflict"
    assert ([*slack.homes], buttons(slack.homes[ANA])) == ([ANA], ["Go"])
    assert await slack.click(ANA, slack.homes[ANA], "Go")
    click = bot.heard[-1]
    assert click["container"] == {"type": "view", "view_id": old["id"]}
    assert not click.keys() & {"channel", "message", "response_url"}


async def test_an_action_carries_the_state_of_the_other_inputs(slack, bot):
    ticks = {"type": "checkboxes", "action_id": "ticks", "options": COLOURS}
    more = {"type": "overflow", "action_id": "more", "options": COLOURS}
    row = {"type": "actions", "block_id": "row", "elements": [ticks, more]}
    card = await bot.post(field("why"), row)
    assert await slack.act(ANA, card, "row", "ticks", ["blue"], state={"why": "Late"})
    assert await slack.act(ANA, card, "row", "more", "red")
    ticked, picked = bot.heard
    assert ticked["actions"][0]["selected_options"] == [BLUE]
    assert ticked["state"]["values"] == {
        "why": {"it": {"type": "plain_text_input", "value": "Late"}},
        "row": {"ticks": {"type": "checkboxes", "selected_options": [BLUE]}},
    }
    assert picked["actions"][0]["selected_option"] == RED
    with pytest.raises(LookupError, match="dispatch_action"):
        await slack.act(ANA, card, "why", "it", "Late")


async def test_a_command_is_answered_by_an_ephemeral_that_can_be_clicked(slack, bot):
    bot.answer = {"text": "No tools"}
    assert await slack.command(ANA, "C0OPS", "/sayso tools all")
    assert (bot.heard[0]["command"], bot.heard[0]["text"]) == ("/sayso", "tools all")
    bot.answer = {"blocks": [GO]}
    assert not await slack.command(ANA, "C0OPS", "/other")
    slack.commands.add("/other")
    assert await slack.command(ANA, "C0OPS", "/other")
    bot.answer = {}
    assert await slack.click(ANA, slack.ephemerals[1], "Go")
    assert bot.heard[-1]["container"]["is_ephemeral"] and "message" not in bot.heard[-1]
    await bot.responder().send(text="Gone", replace_original=True)
    assert [text_of(note) for note in slack.ephemerals] == ["No tools", "Gone"]
    await bot.responder().send(delete_original=True)
    assert [text_of(note) for note in slack.ephemerals] == ["No tools"]


async def test_a_response_url_works_five_times_and_expires(slack, bot):
    await slack.command(ANA, "C0OPS", "/sayso")
    answers = [await bot.responder().send(text="Hi") for _ in range(6)]
    assert [answer.body for answer in answers] == ["ok"] * 5 + ["used_url"]
    await slack.command(ANA, "C0OPS", "/sayso")
    slack.response_url_lifetime = 0
    assert (await bot.responder().send(text="Hi")).body == "expired_url"
    assert len(slack.ephemerals) == 5


async def test_a_response_to_a_click_replaces_the_message_unless_told_not_to(slack, bot):
    await slack.click(ANA, await bot.post(GO), "Go")
    responder = bot.responder()
    await responder.send(text="<!here>", response_type="in_channel", replace_original=False)
    await responder.send(text="Done")
    assert (await responder.send(blocks=[{"type": "section"}])).status_code == 400
    assert [text_of(message) for message in slack.messages("C0OPS")] == ["Done", "<!here>"]
    assert [ping.target for ping in slack.pings] == ["here"]
    assert [violation.method for violation in slack.violations] == ["response_url"]


def section(text="x", **fields):
    return {"type": "section", "text": plain(text), **fields}


def overflow(count):
    return {"type": "overflow", "options": [option(str(number)) for number in range(count)]}


IMAGE = {"type": "image", "image_url": "https://example.com/a.png", "alt_text": "A"}


@pytest.mark.parametrize(
    ("fine", "refused"),
    [
        ([section()] * 100, [section()] * 101),
        ([section("x" * 3000)] * 80, [section("x" * 3000)] * 84),
        ([section()], [{"type": "markdown", "text": "x"}]),
        ([field("a"), field("b")], [field("a"), field("a")]),
        ([field("a", max_length=3000)], [field("a", max_length=3001)]),
        ([field("a")], [field("a", "number_input", is_decimal_allowed=True)]),
        ([field("a", focus_on_load=True)], [field(id, focus_on_load=True) for id in "ab"]),
        (
            [field("a", "datepicker", initial_date="2027-02-28")],
            [field("a", "datepicker", initial_date="2027-02-29")],
        ),
        (
            [field("a", "checkboxes", options=[RED], initial_options=[RED])],
            [field("a", "checkboxes", options=[RED], initial_options=[BLUE])],
        ),
        ([section(accessory=overflow(5))], [section(accessory=overflow(6))]),
        ([section(accessory=IMAGE)], [section(accessory={"type": "plain_text_input"})]),
        ([IMAGE, {"type": "context", "elements": [IMAGE]}], [IMAGE | {"alt_text": ""}]),
    ],
)
async def test_the_limits_of_a_view(slack, web, fine, refused):
    await web.views_publish(user_id=ANA, view={"type": "home", "blocks": fine})
    await error_of(web.views_publish(user_id=ANA, view={"type": "home", "blocks": refused}))
    assert len(slack.violations) == 1


async def test_private_metadata_is_capped(web):
    home = {"type": "home", "blocks": [], "private_metadata": "x" * 3000}
    await web.views_publish(user_id=ANA, view=home)
    home["private_metadata"] += "x"
    assert await error_of(web.views_publish(user_id=ANA, view=home)) == "invalid_arguments"
