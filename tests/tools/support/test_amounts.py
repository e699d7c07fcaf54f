import random
from decimal import Decimal

import pytest

from sayso_tools.support.amounts import plain_number


@pytest.mark.parametrize(
    ("typed", "number"),
    [("$12", "12"), ("1,200", "1200"), (" €1,200.50 ", "1200.50"), ("-$3", "-3"), (".5", "0.5")],
)
def test_a_number_is_read_as_people_type_it(typed, number):
    assert plain_number(typed) == number


@pytest.mark.parametrize(
    "typed", ["", "$", "12,5", "1,20,000", "0,200", "1.2.3", "5 minutes", "1e3"]
)
def test_what_could_mean_two_things_is_no_number(typed):
    assert plain_number(typed) is None


def test_any_sum_of_money_is_read_back_exactly():
    chance = random.Random(1)
    for _ in range(500):
        amount = Decimal(chance.randrange(10 ** chance.randrange(1, 20))).scaleb(-2)
        assert Decimal(plain_number(f"${amount:,}")) == amount
