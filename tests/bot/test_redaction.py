import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.redaction import Redactor

SECRET = "p&ss <wörd>/'\"\\1"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    "form",
    [
        SECRET,
        "p&amp;ss &lt;wörd&gt;/'\"\\1",
        json.dumps(SECRET)[1:-1],
        json.dumps(SECRET, ensure_ascii=False)[1:-1],
        repr(SECRET)[1:-1],
        repr(SECRET.encode())[2:-1],
        quote(SECRET),
        quote(SECRET, safe=""),
        quote_plus(SECRET),
        quote_plus(quote(SECRET)),
        quote(json.dumps(json.dumps(SECRET)[1:-1])[1:-1]),
        html.escape(SECRET),
        SECRET.replace('"', '""'),
        SECRET.replace("'", "''"),
    ],
)
def test_a_secret_is_removed_however_it_was_escaped(form):
    assert Redactor([SECRET]).text(f"key={form}; again {form}") == (
        "key=[redacted]; again [redacted]"
    )


def test_overlapping_and_nested_secrets_are_removed_whole():
    redactor = Redactor(["12345678", "5678abcd", "12345678-long", "abababab"])
    assert redactor.text("12345678abcd 12345678-long ababababab") == " ".join(["[redacted]"] * 3)


def test_a_key_of_several_lines_is_removed_from_a_diff():
    first, second = "A" * 20, "B" * 20
    redactor = Redactor([f"{first}\n{second}"])
    assert redactor.text(f"+{first}\n+{second}\n") == "+[redacted]\n+[redacted]\n"


def test_blank_secrets_and_the_marker_itself_do_no_damage():
    assert Redactor(["", " ", "redacted"]).text("a [redacted] b") == "a [redacted] b"


def test_text_becomes_storable():
    assert Redactor([]).text("a\0b\ud800c\ud83d\ude00é") == "a\ufffdb\ufffdc😀é"


def test_a_value_keeps_its_shape_and_the_original_is_untouched():
    value = {SECRET: [1, True, None, 2.5, float("nan"), -float("inf"), {"pin": 912345678}]}
    assert Redactor([SECRET, "12345678"]).value(value) == {
        "[redacted]": [1, True, None, 2.5, "NaN", "-Infinity", {"pin": "9[redacted]"}]
    }
    assert value[SECRET][-1] == {"pin": 912345678}


def test_keys_that_become_alike_keep_both_values():
    cleaned = Redactor(["first-key", "other-key"]).value({"first-key": 1, "other-key": 2})
    assert list(cleaned.values()) == [1, 2]


def test_depth_is_no_obstacle():
    value = SECRET
    for _ in range(5000):
        value = [value]
    cleaned = Redactor([SECRET]).value(value)
    for _ in range(5000):
        [cleaned] = cleaned
    assert cleaned == "[redacted]"


@seeded
@given(st.data(), st.lists(st.text("ab]['&%", min_size=2, max_size=9), min_size=1, max_size=3))
def test_no_secret_survives_and_a_second_pass_changes_nothing(data, secrets):
    pieces = st.sampled_from([*secrets, "[redacted]", *"ab]['&% \0\ud800"])
    redactor = Redactor(secrets)
    cleaned = redactor.text("".join(data.draw(st.lists(pieces))))
    assert not any(secret in cleaned for secret in secrets)
    assert redactor.text(cleaned) == cleaned


def escaping(characters, case):
    """Go writes <, > and & as code points. .NET and Gson add more, such as + and =."""

    def encode(text):
        def point(match):
            return f"\\u{ord(match[0]):04{case}}"

        return re.sub(f"[{characters}]", point, json.dumps(text))

    return encode


ENCODERS = [
    json.dumps,
    lambda text: json.dumps(text, ensure_ascii=False),
    lambda text: json.dumps(text).replace("/", r"\/"),
    escaping("<>&", "x"),
    escaping("<>&+='", "X"),
    repr,
    ascii,
    lambda text: repr(text.encode()),
]


@seeded
@given(
    st.text("an0u/+=<&'\"\\\n\t\x1bö€😀", min_size=1, max_size=8),
    st.text("an0u/+=<&'\"\\\n\t\x1bö€😀", max_size=8),
    st.lists(st.sampled_from(ENCODERS), min_size=1, max_size=7),
)
def test_no_depth_of_escaping_hides_a_secret(head, tail, encoders):
    secret = f"{head}KEY{tail}"
    text = f"before {secret} after"
    for encode in encoders:
        text = encode(text)
    redactor = Redactor([secret])
    cleaned = redactor.text(text)
    assert "before [redacted] after" in cleaned
    assert redactor.text(cleaned) == cleaned


def test_a_flood_of_backslashes_is_passed_over():
    text = "\\" * 2_000_000 + "KEY"
    assert Redactor(['"KEY\\\\"', "\\KEY/"]).text(text) == text


any_text = st.text(st.sampled_from("a\0é\ud800\udfff😀"))
any_json = st.recursive(
    st.none() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner) | st.dictionaries(any_text, inner),
    max_leaves=8,
)


@seeded
@given(any_json)
def test_any_value_becomes_strict_json_in_utf8(value):
    cleaned = Redactor([SECRET]).value(value)
    stored = json.dumps(cleaned, ensure_ascii=False, allow_nan=False).encode()
    assert rb"\u0000" not in stored
    assert Redactor([SECRET]).value(json.loads(stored)) == cleaned
