# ruff: noqa: RUF001 (full-width punctuation is what is being tested)
import cProfile
import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sayso_handlers.slack.text import markdown_blocks
from sayso_handlers.slack.text.escaping import width
from sayso_handlers.slack.text.markdown import split_markdown

JOINER = "\u2060"
MARKDOWN = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
quick = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def fences(parts):
    return [token for part in parts for token in MARKDOWN.parse(part) if token.type == "fence"]


def table(rows, columns=2, cell="x"):
    lines = [["h"] * columns, ["-"] * columns, *([f"{cell}{n}"] * columns for n in range(rows))]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def assert_sendable(part, limit):
    assert part.strip()
    assert width(part) <= limit
    assert not re.search(r"<!here>|<@U1>|(?<!\w)@here\b", html.unescape(part))
    tokens = MARKDOWN.parse(part + "\n")
    assert sum(token.level == 0 and token.nesting >= 0 for token in tokens) <= 45
    assert sum(token.type == "table_open" for token in tokens) <= 1
    for token in tokens:
        assert token.type != "html_block"
        assert not {"image", "html_inline"} & {child.type for child in token.children or []}
        if token.type == "fence":
            opener_and_closer = token.map[1] - token.map[0] - token.content.count("\n")
            assert opener_and_closer == 2


@pytest.mark.parametrize("blank", ["", " \n\t\n", "\u3000"])
def test_a_blank_answer_has_no_parts(blank):
    assert split_markdown(blank) == []


def test_a_limit_with_no_room_for_a_fence_is_refused():
    with pytest.raises(ValueError, match="at least"):
        split_markdown("text", 8)


def test_code_is_unchanged_and_the_rest_renders():
    code = "```python\ndef f(**kwargs):\n    return a<b && c\n```"
    rest = f"{code}\n\n- one\n  - nested\n\n{table(2)}"
    [part] = split_markdown(f"{rest}\n\n**重要：**内容")
    assert part.startswith(rest)
    assert f"<strong>重要：{JOINER}</strong>内容" in MARKDOWN.render(part)


def test_a_long_answer_arrives_whole_and_in_order_with_balanced_fences():
    code = "".join(f"print({n:>20})\n" for n in range(500))
    parts = split_markdown(f"Before.\n\n```python\n{code}```\n\nAfter.")
    assert parts[0].startswith("Before.")
    assert parts[-1].endswith("After.")
    assert [fence.info for fence in fences(parts)] == ["python", "python"]
    assert "".join(fence.content for fence in fences(parts)) == code
    for part in parts:
        assert_sendable(part, 11_000)


def test_a_repeated_ping_is_defused_in_prose_and_in_code():
    assert split_markdown("<!channel> `<!channel>`\n```\n<!channel>\n```") == [
        f"&lt;{JOINER}!channel> `<{JOINER}!channel>`\n```\n<{JOINER}!channel>\n```"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "> quoted & kept\n> a < b",
        "<https://example.com/?a=1&b=2> and <ana@example.com>",
        "`a<b && c` and ``x ` <div> ![a](b)``",
        "    <div>indented code</div>",
        "[a](https://example.com/x_(y)) then `code`",
        "**bold**, **日本語**です and **done:** next",
        "2**(n)**3 and f(**a) or g(**b)",
        "1. one\n\n  loosely indented",
    ],
)
def test_harmless_markdown_is_sent_as_written(text):
    assert split_markdown(text) == [text]


@pytest.mark.parametrize("markup", ["<#C1>", "<!date^1^{date}|x>", "<https://x|label>", "<div>"])
def test_slack_markup_outside_code_is_escaped(markup):
    assert split_markdown(markup) == ["&lt;" + markup[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![chart](https://x/c.png)", "[chart](https://x/c.png)"),
        ("![](https://x/c.png)", "[image](https://x/c.png)"),
        ("vec![1]", r"vec\![1]"),
    ],
)
def test_an_image_becomes_a_link(text, expected):
    assert split_markdown(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "!![a](u)",
        "![a [b]](u)",
        "![a]\n\n[a]: u",
        r"\` ![a](u) `",
        "[a](`) ![b](u) `",
        '[a](u "`") ![b](u) `',
        "<https://x/`> ![b](u) `",
        "a | b\n- | -\n` | ![b](u) `",
    ],
)
def test_an_image_cannot_hide_behind_other_syntax(text):
    [part] = split_markdown(text)
    assert "<img" not in MARKDOWN.render(part)


def test_a_code_span_over_two_lines_cannot_open_an_html_block():
    [part] = split_markdown("`a\n<div>`")
    assert "<code>" in MARKDOWN.render(part)


@pytest.mark.parametrize("text", ["これは**「重要」**です", "**Note:**text", "见**`x`**后"])
def test_bold_renders_between_punctuation_and_a_letter(text):
    [part] = split_markdown(text)
    assert "<strong>" in MARKDOWN.render(part)
    assert part.replace(JOINER, "") == text


@pytest.mark.parametrize(
    ("opener", "margin", "closer"),
    [
        ("~~~sh", "", "~~~"),
        ("`````sh", "", "`````"),
        ("````sh", "", ""),
        ("1. Run:\n   - this\n     ````sh", "     ", "     ````"),
        ("> ````sh", "> ", "> ````"),
    ],
)
def test_every_kind_of_long_fence_is_closed_and_reopened(opener, margin, closer):
    lines = ["if a<b:\n", "  echo **x\n", "```\n"] * 20
    parts = split_markdown(f"{opener}\n{''.join(margin + line for line in lines)}{closer}", 200)
    assert {fence.info for fence in fences(parts)} == {"sh"}
    assert "".join(fence.content for fence in fences(parts)) == "".join(lines)
    for part in parts:
        assert_sendable(part, 200)


def test_a_reopened_fence_cannot_be_read_as_a_table():
    for part in split_markdown("~~~a|b\n" + "x\n" + "-|-\n![a](u)\n" * 20 + "~~~", 40):
        assert_sendable(part, 40)
        assert "<table>" not in MARKDOWN.render(part)


def test_an_unclosed_fence_is_closed_inside_its_list_item():
    assert split_markdown("- ```\n  x\n- next") == ["- ```\n  x\n  ```\n- next"]


@pytest.mark.parametrize(("rows", "cell"), [(150, "x"), (52, "x" * 95)])
def test_a_table_over_slacks_limits_repeats_its_header(rows, cell):
    source = table(rows, cell=cell).split("\n")
    first, second = (part.split("\n") for part in split_markdown("\n".join(source)))
    assert second[:2] == source[:2]
    assert first + second[2:] == source
    assert len(first) <= 101
    assert width("\n".join(first)) <= 10_000


def test_each_table_gets_a_part_of_its_own():
    assert split_markdown(f"{table(1)}\n\n{table(2)}") == [table(1), table(2)]


@pytest.mark.parametrize("source", [table(2, columns=21), table(1, cell="x" * 5100)], ids=len)
def test_a_table_that_slack_cannot_draw_goes_in_a_fence(source):
    assert split_markdown(source) == [f"```\n{source}\n```"]


def test_a_long_list_is_split_between_items():
    items = [f"{n}. item\n    - detail" for n in range(10, 70)]
    parts = split_markdown("\n".join(items), 1100)
    assert parts == ["\n".join(items[:50]), "\n".join(items[50:])]


def test_many_short_blocks_are_spread_over_parts():
    assert [part.count("p") for part in split_markdown("p\n\n" * 100)] == [45, 45, 10]


def test_a_long_paragraph_is_cut_at_spaces_outside_code_spans():
    text = " ".join(["see `a <b> c` now"] * 40)
    parts = split_markdown(text, 100)
    assert len(parts) > 1
    assert " ".join(parts) == text


def test_the_limit_holds_after_escaping():
    parts = split_markdown("<a🚀" * 200, 100)
    assert max(map(width, parts)) <= 100
    assert html.unescape("".join(parts)) == "<a🚀" * 200


def test_a_cut_cannot_expose_a_ping():
    for padding in range(30, 45):
        for part in split_markdown("x" * padding + "@here", 40):
            assert_sendable(part, 40)


SYNTAX = ["\n", "\n", "\n\n", " ", "  ", "    ", "\t", "\r", "- ", "1. ", "> ", ">", "# ", "---"]
SYNTAX += ["```", "\n```\n", "````", "~~~", "`", "**", "\\", "|", "\na|b\n-|-\n", "[", "](", ")"]
SYNTAX += ["![a](u)", "!", "<", "<div>", "<!here>", "&lt;@U1>", "@here", "🚀", "：", "x" * 30]
answers = st.lists(st.sampled_from(SYNTAX), min_size=10, max_size=80).map("".join)


@quick
@given(answers, st.sampled_from([32, 60, 150, 11_000]))
def test_every_part_of_any_answer_can_be_sent(text, limit):
    for part in split_markdown(text, limit):
        assert_sendable(part, limit)


@quick
@given(st.lists(st.sampled_from(SYNTAX) | st.none(), min_size=10, max_size=80), st.integers(32, 99))
def test_nothing_is_lost_or_reordered(fragments, limit):
    # Each gap gets a character of its own. Headers and info strings may repeat theirs.
    text = "".join(fragment or chr(0x4E00 + n) for n, fragment in enumerate(fragments))
    sent = "".join(split_markdown(text, limit))
    marks = re.compile("[\u4e00-\u4eff]")
    assert list(dict.fromkeys(marks.findall(sent))) == marks.findall(text)


# Each bound is about twice what is taken. Unlike seconds, calls are the same on every machine.
@pytest.mark.parametrize(
    ("unit", "calls_per_character"),
    [
        ("x", 0.15),
        ("<", 50),
        ("`", 0.15),
        ("![", 25),
        ("`a](", 33),
        ("**：", 29),
        ("<@U", 17),
        (">", 0.15),
        ("- ", 21),
        ("- a\n", 35),
        ("a\n\n", 33),
        ("> ```\nb\n", 35),
        ("> > > > a\nb\n", 34),
        pytest.param(
            "|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300 + "\n", 8, id="sparse table"
        ),
    ],
)
@pytest.mark.parametrize("shrink", [10, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.timeout(120)  # For a hang inside one call, such as a regular expression's.
def test_tangled_input_takes_bounded_work(unit, calls_per_character, shrink, monkeypatch):
    """The parser's ration shrinks with the text, so that the same bounds hold at both sizes."""
    monkeypatch.setattr(markdown_blocks, "_MAX_STEPS", markdown_blocks._MAX_STEPS // shrink)
    text = "start\n\n" + unit * (300_000 // shrink // len(unit)) + "end"
    with cProfile.Profile(subcalls=False) as profile:
        parts = split_markdown(text)
    calls = sum(function.callcount for function in profile.getstats())
    assert calls / len(text) < calls_per_character
    assert "end" in "".join(parts[-2:])
    assert max(map(width, parts)) <= 11_000
