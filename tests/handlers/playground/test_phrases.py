from decimal import Decimal

import pytest

from sayso_handlers.playground import phrases


def dollars(amount):
    return amount and str(phrases.in_dollars(amount, Decimal("48.10")))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("12.5", "12.50"),
        ("$1,200", "1200.00"),
        ("No, make it $5 please.", "5.00"),
        ("refund 7 dollars of order 1042", "7.00"),
        ("ok .50", "0.50"),
        ("ok -5", None),
        ("29 cents", "0.29"),
        ("10%", "4.81"),
        ("Half ($24.05)", "24.05"),
        ("All of it ($48.10)", "48.10"),
        ("the full amount, thanks", "48.10"),
        ("give me 5 minutes", None),
        ("half an hour", None),
        ("that's all", None),
        ("she paid $48, I think", None),
        ("not $5", None),
        ("$5 or $10", None),
        ("12,5", None),
        ("-5", None),
        ("$5k", None),
        ("1.005", None),
    ],
)
def test_an_answer_is_an_amount_only_if_it_says_nothing_else(words, expected):
    assert dollars(phrases.amount_answered(words)) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [("make it 5", "5.00"), ("no, $5 instead", "5.00"), ("make it half", "24.05"), ("5", None)],
)
def test_a_number_alone_does_not_change_a_card(words, expected):
    assert dollars(phrases.amount_changed(words)) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Refund $5 of order 1041", "5.00"),
        ("refund order 1041 for $5.25.", "5.25"),
        ("Refund half of order 1041", "24.05"),
        ("Refund order 1041, which cost $18.50", None),
        ("Refund 1041 in 5 minutes", None),
        ("Refund order 1045, give them 50% off next time", None),
        ("Refund $12,5 of order 1041", None),
    ],
)
def test_a_request_names_an_amount_only_as_what_to_refund(words, expected):
    assert dollars(phrases.amount_requested(words)) == expected


@pytest.mark.parametrize(
    ("words", "is_never_mind", "is_thanks"),
    [
        ("Never mind", True, False),
        ("oh, forget it, thanks", True, False),
        ("Great, thank you!", False, True),
        ("no, show me order 1041", False, False),
        ("Nothing arrived", False, False),
        ("thanks, now refund order 1041", False, False),
    ],
)
def test_small_talk_is_a_whole_message(words, is_never_mind, is_thanks):
    assert (phrases.is_never_mind(words), phrases.is_thanks(words)) == (is_never_mind, is_thanks)
