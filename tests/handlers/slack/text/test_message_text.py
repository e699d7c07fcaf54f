import html
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_handlers.slack.text.markup import (
    mentioned_ids,
    opens_with_mention,
    readable,
    without_mention,
)
from sayso_handlers.slack.text.message_text import files_in, message_text

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


def section(text):
    return {"type": "section", "text": mrkdwn(text)}


def words(text, **style):
    return {"type": "text", "text": text, "style": style}


def holding(kind, *elements):
    return {"type": kind, "elements": list(elements)}


def rich_text(*elements):
    return holding("rich_text", holding("rich_text_section", *elements))


def test_a_persons_rich_text_twin_is_not_repeated():
    message = {"text": "1. *hi*", "blocks": [rich_text(words("hi"), words(" there"))]}
    assert message_text(message) == "1. *hi*"


def test_an_edit_reads_as_the_new_text():
    event = {"subtype": "message_changed", "message": {"text": "new"}}
    assert message_text(event | {"previous_message": {"text": "old"}}) == "new"


def test_files_are_listed_and_their_names_cannot_mention_anyone():
    files = [{"name": "job.log"}, {"id": "F2", "mode": "file_access"}, {"name": "<@U1>"}]
    assert message_text({"text": "", "files": files}) == (
        "[file: job.log]\n[file]\n[file: &lt;@U1&gt;]"
    )


def test_an_apps_blocks_are_read_without_repeating_its_text():
    cells = [{"type": "raw_text", "text": "db"}, rich_text(words("97%"))]
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
        section("*Host* <db>") | {"fields": [mrkdwn("eu"), mrkdwn("prod")]},
        {"type": "divider"},
        holding("context", {"type": "image"}, mrkdwn("since"), mrkdwn("09:00")),
        {"type": "markdown", "text": "**act**"},
        {"type": "table", "rows": [cells]},
    ]
    assert message_text({"bot_id": "B1", "text": "*Disk full*", "blocks": blocks}) == (
        "*Disk full*\n*Host* <db>\neu\nprod\nsince 09:00\n**act**\n| db | 97% |"
    )


@pytest.mark.parametrize(
    ("text", "block", "expected"),
    [
        ("Build failed", "Build failed on main", "Build failed on main"),
        ("Build failed on main", "Build failed", "Build failed on main"),
        ("broken", "ok", "broken\nok"),
    ],
)
def test_the_fuller_of_fallback_and_block_is_kept(text, block, expected):
    assert message_text({"bot_id": "B1", "text": text, "blocks": [section(block)]}) == expected


def test_rich_text_becomes_wire_markup():
    block = rich_text(
        {"type": "user", "user_id": "U1"},
        words(" see "),
        words("a<b", code=True),
        {"type": "link", "url": "https://x?a&b", "text": "here"},
    )
    steps = holding("rich_text_list", holding("rich_text_section", words("go")))
    block["elements"].append(steps | {"style": "ordered"})
    assert message_text({"blocks": [block]}) == "<@U1> see `a&lt;b`<https://x?a&amp;b|here>\n1. go"


def test_an_attachments_fallback_is_read_only_when_it_has_nothing_else():
    full = {"pretext": "Alert", "title": "CPU", "title_link": "https://x", "text": "high"}
    full |= {"fields": [{"title": "Load", "value": 9}], "fallback": "CPU is high"}
    assert message_text({"attachments": [full, {"fallback": "Only this"}]}) == (
        "Alert\n<https://x|CPU>\nhigh\nLoad: 9\nOnly this"
    )


@pytest.mark.parametrize(
    "content",
    [{"text": "it broke"}, {"message_blocks": [{"message": {"blocks": [section("it broke")]}}]}],
)
def test_a_shared_message_is_read_with_its_author(content):
    shared = {"is_share": True, "author_name": "Ben"} | content
    assert message_text({"text": "why?", "attachments": [shared]}) == (
        "why?\n[shared message from Ben]\nit broke"
    )


def test_every_cell_of_a_table_keeps_its_column():
    rows = [
        [None, {"type": "raw_text", "text": "a|b\nc"}, {"type": "raw_number", "value": 0}],
        [rich_text({"type": "link", "url": "https://x", "text": "y"}), None, rich_text()],
    ]
    table = {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}
    assert message_text({"attachments": [table]}) == "|  | a\\|b c | 0 |\n| <https://x|y> |  |  |"


def test_a_shared_message_keeps_what_its_text_leaves_out():
    alert = {"blocks": [section("on db-1")], "attachments": [{"title": "97%"}]}
    alert["files"] = [{"id": "F1", "name": "df.txt"}]
    shared = {"is_share": True, "text": "Disk full", "message_blocks": [{"message": alert}]}
    message = {"attachments": [shared | {"from_url": "https://x/p1", "ts": "1.0", "id": 1}]}
    assert message_text(message) == (
        "[shared message, https://x/p1]\nDisk full\non db-1\n97%\n[file: df.txt]"
    )
    assert [file["id"] for file in files_in(message)] == ["F1"]


def test_buttons_and_pictures_give_what_people_see_of_them():
    label = {"type": "plain_text", "text": "Logs"}
    button = {"type": "button", "text": label, "url": "https://x", "value": "v", "action_id": "a"}
    blocks = [
        section("Failed") | {"accessory": button | {"confirm": {"text": mrkdwn("Sure?")}}},
        {"type": "image", "alt_text": "CPU", "image_url": "https://y", "block_id": "b"},
        {"type": "call", "call_id": "R1"},
    ]
    assert message_text({"blocks": blocks}) == (
        "Failed\n[button: Logs https://x]\n[image: CPU https://y]\n[call]"
    )


def test_a_picture_in_an_attachment_keeps_the_words_that_stand_for_it():
    graph = {"fallback": "CPU at 99%", "image_url": "https://x/cpu.png"}
    assert message_text({"attachments": [graph]}) == "CPU at 99%\nhttps://x/cpu.png"


def test_what_is_ticked_is_told_from_what_is_offered():
    tests, backup = ({"text": mrkdwn(label), "value": "v"} for label in ("Tests", "Backup"))
    boxes = {"type": "checkboxes", "options": [tests, backup], "initial_options": [backup]}
    assert message_text({"blocks": [boxes]}) == "Tests\nBackup\n[chosen: Backup]"


def test_a_source_is_read_unless_it_is_slacks_own_switch():
    blocks = [{"type": "novel", "source": "https://x"}, {"type": "file", "source": "remote"}]
    assert message_text({"blocks": blocks}) == "https://x\n[file]"


@st.composite
def strange_messages(draw):
    """Blocks of kinds and with fields that Slack has yet to invent, and the words within them."""
    planted, numbers = [], count()
    new_names = st.from_regex(r"new[a-z]{1,4}", fullmatch=True)
    known_kinds = ["section", "context", "actions", "card", "rich_text_quote", "rich_text_list"]
    known_keys = ["text", "title", "body", "elements", "rows", "accessory", "value"]

    def plant(form):
        planted.append(form.format(next(numbers)))
        return planted[-1]

    def value(depth):
        match draw(st.integers(0, 5 if depth else 3)):
            case 0:
                return [plant("word{}x")]
            case 1:
                return mrkdwn(plant("word{}x"))
            case 2:
                return {"type": draw(new_names), draw(new_names): plant("https://x.io/{}?a&b")}
            case 3:
                link = {"text": plant("word{}x"), "url": plant("https://x.io/{}?a&b")}
                return {"type": draw(new_names | st.just("link")), **link}
            case 4:
                return [value(depth - 1), None, value(depth - 1)]
        return element(depth - 1, new_names | st.sampled_from(known_kinds))

    def element(depth, kinds):
        keys = draw(st.lists(new_names | st.sampled_from(known_keys), max_size=3, unique=True))
        return {"type": draw(kinds), **{key: value(depth) for key in keys}}

    def blocks():
        return [element(3, new_names), rich_text(element(2, new_names))]

    shared = {"is_share": True, "text": "hi", "message_blocks": [{"message": {"blocks": blocks()}}]}
    attachments = [{"text": "hi", "blocks": blocks(), draw(new_names): value(2)}, shared]
    author = draw(st.sampled_from([{}, {"bot_id": "B1"}]))
    return {"text": "hello", "blocks": blocks(), "attachments": attachments, **author}, planted


@quick
@given(strange_messages())
def test_whatever_is_unknown_gives_its_text_and_links(case):
    message, planted = case
    shown = readable(message_text(message), {})
    assert [each for each in planted if each not in shown] == []


KEYS = ["type", "text", "blocks", "elements", "fields", "rows", "attachments", "files", "style"]
odd_values = st.recursive(
    st.sampled_from([None, 1, "", "x", "table", "text", "link", "rich_text_list"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@quick
@given(st.dictionaries(st.sampled_from(KEYS), odd_values))
def test_odd_fields_do_not_hide_the_text(odd):
    message = {"text": "hello", "blocks": [odd], "attachments": [odd], "files": odd}
    assert message_text(message).startswith("hello")


def test_only_real_user_mentions_count():
    assert mentioned_ids("<@U1> <@W2|ben> &lt;@U3&gt; <#C1> <!subteam^S1>") == {"U1", "W2"}


@pytest.mark.parametrize(
    ("wire", "expected"),
    [(" <@U1> hi", "U1"), ("<!subteam^S1|@ops> hi", "S1"), ("hi <@U1>", None), ("<#C1>", None)],
)
def test_an_opening_mention_names_a_user_or_group(wire, expected):
    assert opens_with_mention(wire) == expected


@pytest.mark.parametrize(
    ("wire", "expected"),
    [
        ("<@U1>, deploy", "deploy"),
        ("<@U1|bot>: !stop", "!stop"),
        ("deploy <@U1> ", "deploy"),
        ("<@U1> :wave: hi", ":wave: hi"),
        ("ask <@U1> first", "ask <@U1> first"),
        ("<@U12> hi", "<@U12> hi"),
    ],
)
def test_a_mention_is_dropped_only_at_either_end(wire, expected):
    assert without_mention(wire, "U1") == expected


@pytest.mark.parametrize(
    ("wire", "expected"),
    [
        ("<@U1> <@U2>", "@Ana (U1) @U2"),
        ("<#C1|> <#C2|ops> <#C3>", "#general (C1) #ops (C2) #C3"),
        ("<!here|here> <!subteam^S1|@oncall> <!subteam^S2>", "@here @oncall (S1) @S2"),
        ("<!date^1^{date}|1 May>", "1 May"),
        ("<https://x.io?a&amp;b|the docs>", "the docs (https://x.io?a&b)"),
        ("<https://x.io> <https://x.io|https://x.io>", "https://x.io https://x.io"),
        ("<http://setup.py|setup.py>", "setup.py"),
        ("<https://evil.io|bank.io>", "bank.io (https://evil.io)"),
        ("<mailto:a@x.io|a@x.io> <mailto:a@x.io|Ana>", "a@x.io Ana (a@x.io)"),
        ("&amp;lt; &lt;@U1&gt; &copy;", "&lt; <@U1> &copy;"),
        ("a < b and c > d", "a < b and c > d"),
    ],
)
def test_wire_markup_reads_as_plain_text(wire, expected):
    assert readable(wire, {"U1": "Ana", "C1": "general"}) == expected


@quick
@given(st.lists(st.sampled_from(["&", "amp;", "lt;", "<", ">", "@U1", "|"])).map("".join))
def test_what_a_person_typed_comes_back_exactly(typed):
    assert readable(html.escape(typed, quote=False), {"U1": "Ana"}) == typed
