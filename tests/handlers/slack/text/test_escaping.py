import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_handlers.slack.text.escaping import chunks, defuse, mrkdwn, reveal, shorten, width

JOINER = "\u2060"
quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)

PINGS = ["<!channel>", "<!here|x>", "<!everyone>", "<!group>", "<!subteam^S1|@ops>", "<@U1A>"]
PINGS += ["<@W1|ana>", "@channel", "@here", "@everyone"]


@pytest.mark.parametrize(
    "ping",
    [
        *PINGS,
        "<!CHANNEL>",
        "&lt;!channel&gt;",
        "&#60;!here>",
        "&#x003C;&excl;&#104;ere&GT;",
        r"\<\!here\>",
        "&commat;here",
        "_@here_",
        "请@here看",
        "```\n<!channel>\n```",
    ],
)
def test_a_ping_gets_a_joiner_and_is_otherwise_unchanged(ping):
    defused = defuse(ping)
    assert JOINER in defused
    assert defused.replace(JOINER, "") == ping
    assert defuse(defused) == defused


@pytest.mark.parametrize(
    "text",
    [
        "<!DOCTYPE html>",
        "<!-- x -->",
        "a < b",
        "List<T>",
        "me@here.com",
        "josé@here.com",
        "@channels and @here_bot",
        "<#C1|ops>",
        "<!grouping>",
    ],
)
def test_text_that_only_resembles_a_ping_is_left_alone(text):
    assert defuse(text) == text


@quick
@given(st.sampled_from(PINGS), st.data())
def test_no_spelling_of_a_ping_decodes_to_a_live_one(ping, data):
    def spell(character):
        code = ord(character)
        forms = [character, character.upper(), f"&#{code};", f"&#x{code:04X};"]
        return data.draw(st.sampled_from(forms))

    decoded = html.unescape(defuse("".join(map(spell, ping))))
    assert decoded.startswith(ping[0] + JOINER)


def test_fallback_text_is_defused_and_escaped():
    assert mrkdwn("<!channel> a & b") == f"&lt;{JOINER}!channel&gt; a &amp; b"


@pytest.mark.parametrize(
    "hidden", "\0\r\x1b\x85\xa0\xad\u200b\u2028\u202e\u2800\u3000\u3164\ufe0f\ud800\U000e0041⟦"
)
def test_a_hidden_character_is_spelt_out(hidden):
    assert reveal(f"a{hidden}b") == f"a⟦U+{ord(hidden):04X}⟧b"


def test_ordinary_text_in_any_script_is_shown_as_it_is():
    text = "Café e\u0301 日本語 한국어 مرحبا שלום हिन्दी ไทย 🚀\n\t<b> & ⟧"
    assert reveal(text) == text


@quick
@given(st.text() | st.lists(st.sampled_from(["⟦", "U+202E", "⟧", "\u202e"])).map("".join))
def test_revealed_text_has_only_one_reading(text):
    assert re.sub(r"⟦U\+(\w+)⟧", lambda code: chr(int(code[1], 16)), reveal(text)) == text


def test_width_counts_an_emoji_twice():
    assert width("a日🚀") == 4


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [(" a\n\tb ", 3, "a b"), ("one two", 5, "one…"), ("🚀🚀🚀", 4, "🚀…"), ("ab", 0, "")],
)
def test_shortened_text_is_one_line_and_shows_a_cut(text, limit, expected):
    assert shorten(text, limit) == expected


def test_chunks_end_at_line_ends_where_there_are_any():
    assert chunks("ab\ncd\nefghijk\nl", 5) == ["ab\n", "cd\n", "efghi", "jk\nl"]


def test_a_limit_too_small_for_one_character_is_refused():
    with pytest.raises(ValueError, match="no room"):
        chunks("🚀", 1)


@quick
@given(st.text("a \n🚀"), st.integers(2, 12))
def test_chunks_fit_and_join_back_to_the_text(text, limit):
    pieces = chunks(text, limit)
    assert "".join(pieces) == text
    assert all(0 < width(piece) <= limit for piece in pieces)
