"""What the Slack server accepts in a message, whom it pings, and how it reads."""

import pytest
from slack_sdk.errors import SlackApiError

from sayso_handlers.standins.slack import buttons, text_of


def plain(text):
    return {"type": "plain_text", "text": text}


def mrkdwn(text, **extra):
    return {"type": "mrkdwn", "text": text, **extra}


def section(text, **extra):
    return {"type": "section", "text": mrkdwn(text), **extra}


def markdown(text):
    return {"type": "markdown", "text": text}


def actions(*elements):
    return {"type": "actions", "elements": list(elements)}


def button(label="Go", **extra):
    return {"type": "button", "text": plain(label), **extra}


def option(label="A", value="a"):
    return {"text": plain(label), "value": value}


def choice(type, *options, **extra):
    return actions({"type": type, "options": list(options), **extra})


def options(count):
    return [option(value=str(number)) for number in range(count)]


def confirm(**changes):
    texts = {"title": "Sure?", "text": "Really?", "confirm": "Yes", "deny": "No"} | changes
    return actions(button(confirm={key: plain(text) for key, text in texts.items()}))


def rich(*elements, type="rich_text_section"):
    return {"type": "rich_text", "elements": [{"type": type, "elements": list(elements)}]}


def words(text):
    return {"type": "text", "text": text}


def table(rows=2, columns=1, cell="x"):
    row = f"|{cell}" * columns + "|\n"
    return row + "|-" * columns + "|\n" + row * (rows - 1)


LIMITS = {
    "blocks": (50, lambda n: [{"type": "divider"}] * n),
    "section text": (3000, lambda n: [section("x" * n)]),
    "fields": (10, lambda n: [{"type": "section", "fields": [plain("x")] * n}]),
    "field text": (2000, lambda n: [{"type": "section", "fields": [plain("x" * n)]}]),
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "context": (10, lambda n: [{"type": "context", "elements": [mrkdwn("x")] * n}]),
    "actions": (25, lambda n: [actions(*[button()] * n)]),
    "button text": (75, lambda n: [actions(button("x" * n))]),
    "button value": (2000, lambda n: [actions(button(value="x" * n))]),
    "button url": (3000, lambda n: [actions(button(url="https://example.com/".ljust(n, "x")))]),
    "action id": (255, lambda n: [actions(button(action_id="x" * n))]),
    "block id": (255, lambda n: [section("x", block_id="x" * n)]),
    "radios": (10, lambda n: [choice("radio_buttons", *options(n))]),
    "select options": (100, lambda n: [choice("static_select", *options(n))]),
    "option text": (75, lambda n: [choice("radio_buttons", option("x" * n))]),
    "option value": (150, lambda n: [choice("radio_buttons", option(value="x" * n))]),
    "confirm title": (100, lambda n: [confirm(title="x" * n)]),
    "confirm text": (300, lambda n: [confirm(text="x" * n)]),
    "confirm button": (30, lambda n: [confirm(deny="x" * n)]),
    "markdown per message": (12_000, lambda n: [markdown("x" * 6000), markdown("x" * (n - 6000))]),
    "all block text": (13_200, lambda n: [markdown("x" * 12_000), rich(words("x" * (n - 12_000)))]),
    "expanded markdown": (50, lambda n: [markdown("a\n\n- b\n\n" + "# title\n" * (n - 1))]),
    "tables": (1, lambda n: [markdown(table())] * n),
    "table rows": (100, lambda n: [markdown(table(rows=n))]),
    "table columns": (20, lambda n: [markdown(table(columns=n))]),
    "table text": (5000, lambda n: [markdown(table(cell="x" * n))]),
}

MALFORMED = {
    "unknown block": [{"type": "carousel"}],
    "unknown key": [section("x", colour="red")],
    "unknown element": [actions({"type": "slider"})],
    "null": [section("x", block_id=None)],
    "empty section": [{"type": "section"}],
    "empty text": [section("")],
    "blank markdown": [markdown(" \n")],
    "empty rich text": [rich(words(""))],
    "no elements": [actions()],
    "number as value": [actions(button(value=7))],
    "mrkdwn header": [{"type": "header", "text": mrkdwn("x")}],
    "verbatim plain text": [{"type": "section", "text": plain("x") | {"verbatim": True}}],
    "mrkdwn in a select": [choice("static_select", {"text": mrkdwn("A"), "value": "a"})],
    "foreign initial option": [choice("radio_buttons", option(), initial_option=option("B", "b"))],
    "twin block ids": [section("x", block_id="a"), section("y", block_id="a")],
    "twin action ids": [actions(button(action_id="a"), button(action_id="a"))],
}


@pytest.mark.parametrize(("limit", "build"), LIMITS.values(), ids=LIMITS)
async def test_a_limit_may_be_reached_but_not_passed(slack, web, limit, build):
    await web.chat_postMessage(channel="C0OPS", text="x", blocks=build(limit))
    with pytest.raises(SlackApiError, match=r"invalid_blocks|msg_blocks_too_long"):
        await web.chat_postMessage(channel="C0OPS", text="x", blocks=build(limit + 1))
    assert len(slack.messages("C0OPS")) == len(slack.violations) == 1


@pytest.mark.parametrize("blocks", MALFORMED.values(), ids=MALFORMED)
async def test_malformed_blocks_are_refused_by_every_method(slack, web, blocks):
    posted = await web.chat_postMessage(channel="C0OPS", text="x")
    for send in (web.chat_postMessage, web.chat_update, web.chat_postEphemeral):
        with pytest.raises(SlackApiError, match="invalid_blocks"):
            await send(channel="C0OPS", ts=posted["ts"], user="U0ANA", text="x", blocks=blocks)
    assert len(slack.violations) == 3


async def test_headings_inside_a_fence_do_not_expand(slack, web):
    await web.chat_postMessage(channel="C0OPS", markdown_text="```\n" + "# note\n" * 60 + "```")
    assert text_of(slack.messages("C0OPS")[0]).count("# note") == 60


@pytest.mark.parametrize(
    ("content", "targets"),
    [
        ({"text": "<!channel> <@U0ANA|ana>"}, ["channel", "U0ANA"]),
        ({"text": "<!here|here>", "blocks": [section("<!here>")]}, ["here"]),
        ({"text": "@here"}, []),
        ({"text": "@here", "link_names": True}, ["here"]),
        ({"blocks": [section("<!subteam^S0ONCALL>")]}, ["S0ONCALL"]),
        ({"blocks": [section("@channel and @oncall")]}, ["channel", "S0ONCALL"]),
        ({"blocks": [section("&lt;!channel&gt; me@here.org")]}, []),
        ({"blocks": [{"type": "context", "elements": [mrkdwn("@here", verbatim=True)]}]}, []),
        ({"blocks": [{"type": "context", "elements": [plain("<!here>")]}]}, []),
        ({"blocks": [markdown("```\n<!everyone>\n```")]}, ["everyone"]),
        ({"blocks": [rich(words("<!channel>"))]}, []),
        ({"blocks": [rich({"type": "broadcast", "range": "here"})]}, ["here"]),
        ({"blocks": [rich({"type": "user", "user_id": "U0BEN"})]}, ["U0BEN"]),
        ({"blocks": [rich({"type": "usergroup", "usergroup_id": "S0ONCALL"})]}, ["S0ONCALL"]),
    ],
)
async def test_posts_and_edits_record_their_pings(slack, web, content, targets):
    content = {"channel": "C0OPS", "text": "x"} | content
    ts = (await web.chat_postMessage(**content))["ts"]
    await web.chat_update(ts=ts, **content)
    assert slack.pings == [(target, "C0OPS", ts) for target in targets] * 2


async def test_a_message_reads_as_a_person_sees_it(slack, web):
    blocks = [
        {"type": "header", "text": plain("Q&amp;A")},
        section("1 &lt; 2 &amp;lt;", accessory=button("Edit")),
        {"type": "divider"},
        markdown("&lt;a> `&lt;b>`\n```\n&lt;c>\n```"),
        rich(words("&lt; by "), {"type": "user", "user_id": "U0ANA"}),
        confirm(),
        choice("radio_buttons", option("Red", "r"), option("Blue", "b")),
    ]
    await web.chat_postMessage(channel="C0OPS", text="fallback", blocks=blocks)
    await web.chat_postMessage(channel="C0OPS", text="a &amp; b")
    card, note = slack.messages("C0OPS")
    assert text_of(card).splitlines() == [
        *["Q&amp;A", "1 < 2 &lt;", "Edit", "<a> `&lt;b>`", "```", "&lt;c>", "```"],
        *["&lt; by <@U0ANA>", "Go", "Red", "Blue"],
    ]
    assert buttons(card) == ["Edit", "Go", "Red", "Blue"]
    assert (text_of(note), buttons(note)) == ("a & b", [])
