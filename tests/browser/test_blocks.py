"""Block Kit's blocks and controls, between the page and a real Bolt app."""

import asyncio
import re

import pytest
from playwright.async_api import expect
from pydantic import TypeAdapter

from sayso_handlers.standins.slack.block_schema import BlockList, HomeView, Modal
from tests.browser.workshop import CHANNEL

pytestmark = pytest.mark.asyncio(loop_scope="session")

DRAWN_TYPES = """async () => {
    const tables = [
        ["blocks/blocks", "BLOCKS"], ["blocks/blocks", "CELLS"], ["blocks/elements", "ELEMENTS"],
        ["text/rich_text", "RICH_TEXT"], ["text/mrkdwn", "TEXTS"],
    ];
    const keys = async ([file, name]) => Object.keys((await import(`/static/js/${file}.js`))[name]);
    return (await Promise.all(tables.map(keys))).flat();
}"""


def plain(text):
    return {"type": "plain_text", "text": text}


def option(text):
    return {"text": plain(text), "value": text.lower()}


def button(label, **fields):
    return {"type": "button", "text": plain(label), "action_id": label.lower(), **fields}


def actions(*elements):
    return {"type": "actions", "elements": list(elements)}


def field(label, type, **fields):
    element = {"type": type, "action_id": "it", **fields}
    return {"type": "input", "block_id": label, "label": plain(label), "element": element}


TEAS = [option("Sencha"), option("Oolong"), option("Matcha")]
FORM = {
    "type": "modal",
    "callback_id": "order",
    "title": plain("New order"),
    "submit": plain("Save"),
    "blocks": [
        field("Name", "plain_text_input"),
        field("Count", "number_input", is_decimal_allowed=False, initial_value="2"),
        field("Day", "datepicker"),
        field("Size", "radio_buttons", options=[option("Small"), option("Large")]),
        field("Extras", "checkboxes", options=[option("Tin"), option("Card")]),
        field("Tea", "static_select", option_groups=[{"label": plain("Leaf"), "options": TEAS}]),
        field("Samples", "multi_static_select", options=TEAS, initial_options=TEAS[:2]),
        field("City", "external_select", min_query_length=2),
        field("Owner", "users_select"),
        field("Packers", "multi_users_select"),
        field("Tell", "conversations_select", filter={"include": ["public"]}),
    ],
}


def record_actions(shop):
    heard = asyncio.Queue()

    @shop.app.action(re.compile(""))
    async def record(ack, action):
        await ack()
        heard.put_nowait(action)

    return heard


async def choose(within, name, typed, label):
    await within.get_by_role("combobox", name=name).fill(typed)
    await within.get_by_role("option", name=label).click()


async def test_the_page_draws_every_type_that_the_local_slack_accepts(shop_chat):
    shapes = TypeAdapter(BlockList | HomeView | Modal).json_schema()["$defs"].values()
    types = {shape["properties"].get("type", {}).get("const") for shape in shapes}
    accepted = types - {None, "home", "modal"}
    assert {"section", "overflow", "rich_text_list", "mrkdwn"} <= accepted
    assert accepted - set(await shop_chat.page.evaluate(DRAWN_TYPES)) == set()


async def test_an_unknown_block_or_element_is_flagged(shop, shop_chat):
    blocks = [{"type": "hologram", "block_id": "a"}, actions({"type": "dial"}) | {"block_id": "b"}]
    await shop.slack.app_say("other", CHANNEL, "Novelties", blocks=blocks)
    await expect(shop_chat.channel).to_contain_text(re.compile("cannot draw “hologram”.*“dial”"))


async def test_layout_blocks_show_all_their_parts(shop, shop_chat):
    image = {"type": "image", "image_url": f"{shop.url}static/icon.svg", "alt_text": "Logo"}
    item = {"type": "rich_text_section", "elements": [{"type": "text", "text": "*Item*"}]}
    bullets = {"type": "rich_text_list", "style": "bullet", "elements": [item]}
    await shop.post(
        {"type": "header", "text": plain("Heading")},
        {"type": "section", "text": plain("Body"), "fields": [plain("Field")], "accessory": image},
        {"type": "divider"},
        image | {"title": plain("Caption")},
        {"type": "context", "elements": [image, plain("Aside")]},
        {"type": "rich_text", "elements": [bullets]},
    )
    message = shop_chat.message("Heading", shop_chat.channel)
    await expect(message.locator(".block")).to_have_text(
        ["Heading", "BodyField", "", "Caption", "Aside", "*Item*"]
    )
    await expect(message.get_by_role("img", name="Logo")).to_have_count(3)
    await expect(message.get_by_role("separator")).to_be_attached()
    await expect(message.locator(".rich :is(b, s)")).to_have_count(0)


async def test_a_plan_and_a_table_are_drawn_and_their_words_stay_text(shop, shop_chat):
    markup = "<b>*Tea*</b>"
    tasks = [
        {"type": "task_card", "task_id": status, "title": markup, "status": status}
        for status in ("complete", "in_progress", "pending", "error")
    ]
    struck = {"type": "text", "text": "12", "style": {"strike": True}}
    rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [struck]}]}
    raw = {"type": "raw_text", "text": markup}
    table = {"rows": [[raw, raw], [rich, raw]], "column_settings": [{"align": "right"}]}
    await shop.post({"type": "plan", "title": "Steps", "tasks": tasks}, {"type": "table", **table})

    message = shop_chat.message("Steps", shop_chat.channel)
    await expect(message.locator(".task")).to_have_text([mark + markup for mark in "✓◐○✗"])
    await expect(message.locator("th")).to_have_text([markup, markup])
    await expect(message.locator("td[align=right] s")).to_have_text("12")
    await message.get_by_text("Steps").click()
    await expect(message.get_by_role("img", name="in progress")).to_be_hidden()


async def test_controls_in_a_message_reach_the_app(shop, shop_chat):
    chat, heard = shop_chat, record_actions(shop)
    confirm = {name: plain(name.title()) for name in ("title", "text", "confirm", "deny")}
    await shop.post(
        actions(
            button("Delete", confirm=confirm, style="danger"),
            button("Docs", url=f"{shop.url}static/icon.svg"),
            {"type": "overflow", "options": TEAS},
            {"type": "static_select", "placeholder": plain("Tea"), "options": TEAS},
        )
    )
    question = chat.page.get_by_role("alertdialog")

    await chat.click("Delete", chat.channel)
    await chat.click("Deny", question)
    await choose(chat.channel, "Tea", "oo", "Oolong")
    assert (await heard.get())["selected_option"] == option("Oolong")

    await chat.click("Delete", chat.channel)
    await chat.click("Confirm", question)
    assert (await heard.get())["action_id"] == "delete"

    await chat.click("More options", chat.channel)
    await chat.page.keyboard.press("ArrowUp")
    await chat.page.keyboard.press("Enter")
    assert (await heard.get())["selected_option"] == option("Matcha")

    async with chat.page.context.expect_page() as opened:
        await chat.click("Docs", chat.channel)
    await expect(await opened.value).to_have_url(f"{shop.url}static/icon.svg")
    assert (await heard.get())["action_id"] == "docs"


async def test_a_click_that_is_not_acked_shows_an_error(shop, shop_chat):
    shop.slack.ack_timeout = 0.1
    await shop.post(actions(button("Unheard")))
    await shop_chat.click("Unheard", shop_chat.channel)
    message = shop_chat.message("Unheard", shop_chat.channel)
    await expect(message.get_by_role("alert")).to_contain_text("did not respond")


async def test_a_modal_shows_errors_in_place_and_submits_every_kind_of_input(shop, shop_chat):
    chat, modal, saved = shop_chat, shop_chat.modal, {}

    @shop.app.command("/sayso")
    async def open_form(ack, command):
        await ack()
        await shop.app.client.views_open(trigger_id=command["trigger_id"], view=FORM)

    @shop.app.options("it")
    async def cities(ack, payload):
        await ack(options=[option(f"{payload['value']}bon")])

    @shop.app.view("order")
    async def save(ack, view):
        for block, controls in view["state"]["values"].items():
            [saved[block]] = (value for key, value in controls["it"].items() if key != "type")
        if saved["Name"] == "Bo":
            await ack(response_action="errors", errors={"Name": "Taken."})
        else:
            await ack()

    await chat.say("/sayso")
    await chat.click("Save", modal)
    await expect(modal.locator("[data-block=Day]")).to_contain_text("required")
    await expect(modal.get_by_label("Name")).to_be_focused()

    await modal.get_by_label("Name").fill("Bo")
    await modal.get_by_label("Day").fill("2030-01-31")
    await modal.get_by_label("Large").check()
    await modal.get_by_label("Card").check()
    await choose(modal, "Tea", "mat", "Matcha")
    await chat.click("Remove Sencha", modal)
    await choose(modal, "City", "Lis", "Lisbon")
    await choose(modal, "Owner", "c", "Cy")
    await choose(modal, "Packers", "be", "Ben")
    await choose(modal, "Packers", "gu", "Gus")
    await choose(modal, "Tell", "sh", "#shop")

    longer = FORM | {"blocks": [{"type": "header", "text": plain("Updated")}, *FORM["blocks"]]}
    await shop.app.client.views_update(view_id=shop.slack.modal("U0ANA")["id"], view=longer)
    await expect(modal).to_contain_text("Updated")
    await expect(modal.get_by_role("combobox", name="Tell")).to_be_focused()

    await chat.click("Save", modal)
    await expect(modal.locator("[data-block=Name]")).to_contain_text("Taken.")
    await expect(modal).not_to_contain_text("required")
    await modal.get_by_label("Name").fill("Jo")
    await chat.page.keyboard.press("Enter")
    await expect(modal).to_be_hidden()
    assert saved == {
        "Name": "Jo",
        "Count": "2",
        "Day": "2030-01-31",
        "Size": option("Large"),
        "Extras": [option("Card")],
        "Tea": option("Matcha"),
        "Samples": [option("Oolong")],
        "City": option("Lisbon"),
        "Owner": "U0CY",
        "Packers": ["U0BEN", "U0GUS"],
        "Tell": CHANNEL,
    }


async def test_a_covered_modal_keeps_what_was_typed(shop, shop_chat):
    chat, modal = shop_chat, shop_chat.modal
    form = FORM | {"blocks": [field("Name", "plain_text_input"), actions(button("Help"))]}

    @shop.app.command("/sayso")
    async def open_form(ack, command):
        await ack()
        await shop.app.client.views_open(trigger_id=command["trigger_id"], view=form)

    @shop.app.action("help")
    async def cover(ack, body):
        await ack()
        view = {"type": "modal", "title": plain("Advice"), "blocks": [{"type": "divider"}]}
        await shop.app.client.views_push(trigger_id=body["trigger_id"], view=view)

    await chat.say("/sayso")
    await modal.get_by_label("Name").fill("Jo")
    await chat.click("Help", modal)
    await expect(modal).to_have_accessible_name("Advice")
    await chat.click("Close", modal)
    await expect(modal.get_by_label("Name")).to_have_value("Jo")
