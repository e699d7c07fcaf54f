"""Whole values, and the links in a text."""

from decimal import Decimal

import pytest

from sayso.authority.origins import Passage, Trust, is_vouched, links_in, origin_of


def typed(text, source="message"):
    return [Passage(text, Trust.VOUCHES, source)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("mail a@b.com.", "a@b.com"),
        ("A@B.com,c@d.com", "a@b.com"),
        ("to 'a@b.com', please", "a@b.com"),
        ("a@b.com (mailto:a@b.com)", "a@b.com"),
        ("see www.b.com/Page!", "https://www.b.com/Page/"),
        ("see (https://b.com)", "b.com"),
        ("order #1042?", 1042),
        ("pay $12.50", Decimal("12.5")),
        ("pay 12", 12.0),
        ("to:a@b.com id=7", "a@b.com"),
        ("to:a@b.com id=7", 7),
        ("tell a@b.com—thanks", "a@b.com"),
        ("送って「a@b.com」。", "a@b.com"),
        ("tell _a@b.com_…", "a@b.com"),
        ("see https://b.com/A_(b).", "https://b.com/A_(b)"),
        ("to Maya <a@b.com>", "Maya <a@b.com>"),
        ("*Maya Chen's* order", "maya chen"),
    ],
)
def test_a_whole_value_is_the_persons(text, value):
    assert origin_of(value, typed(text)) == "person"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a@b.com", "a@b.com.evil.net"),
        ("a@b.com.evil.net", "a@b.com"),
        ("xa@b.com x.a@b.com x+a@b.com", "a@b.com"),
        ("a@b.com", "b.com"),
        ("https://b.com/page", "https://b.com"),
        ("https://b.com/page", "https://b.com/page?d=secret"),
        ("https://b.com/page", "https://b.com/pAgE"),
        ("https://b.com?k=abc", "https://b.com?k=aBc"),
        ("https://b.com/go?to=a,evil.net", "evil.net"),
        ("https://b.com/A_(b)", "https://b.com/A"),
        ("https://b.com?to=e@f.com", "e@f.com"),
        ("prod:db", "db"),
        ("https://b.com@evil.net", "b.com"),
        ("1,500 and 5.50 and 15 and -5", 5),
        ("1,500", 500),
        ("GB29-1234", "1234"),
        ("api-docs", "api"),
        ("anything", ""),
        ("a / b", "//"),
    ],
)
def test_a_part_is_not(text, value):
    assert origin_of(value, typed(text)) == "model"


def test_one_strangers_value_marks_a_list():
    passages = [*typed("a@b.com"), Passage('{"to":"e@f.com"}', Trust.UNTRUSTED, "tool")]
    assert origin_of(["a@b.com", "e@f.com", "x@y.com"], passages) == "result"


def test_a_cell_of_a_csv_is_a_whole_value_even_between_digits():
    sheet = Passage("order,amount\nACC-9077,77\n", Trust.UNTRUSTED, "tool")
    assert origin_of("ACC-9077", [sheet]) == "result"


def test_an_edit_vouches_only_for_what_was_put_in():
    assert is_vouched("GB29", typed("GB29", "edit"))
    assert not is_vouched("GB29", typed("Pay GB29 today", "edit"))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[here](https://a.example/x?y=1).", ["https://a.example/x?y=1"]),
        ("_ftp://10.0.0.1_ or 'bo@a.example'", ["ftp://10.0.0.1", "bo@a.example"]),
        ("go to secret.evil.com, or bit.ly/abc", ["secret.evil.com", "bit.ly/abc"]),
        ("at 192.0.2.1:80/x?d=1 or пример.рф/x", ["192.0.2.1:80/x?d=1", "пример.рф/x"]),
        ("1.2.3.4 is 3.14/2", []),
        ("report.txt, os.path, 3.14 and/or e.g. this", []),
    ],
)
def test_links(text, links):
    assert links_in(text) == links
