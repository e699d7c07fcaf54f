"""Numbers in rules, and mistakes in totals."""

from decimal import Decimal

import pytest

from sayso.settings import ConfigError
from sayso.settings.conditions import holds

ARGS = {"price": 2.5, "count": 3, "big": Decimal("5000.01"), "items": [{"n": 2}], "tag": "v1 2"}


@pytest.mark.parametrize(
    "when",
    [
        "args.big > 5000",
        "args.price * args.count == 7.5",
        "args.price * 2 == 5 && args.tag == 'v1 2'",
        "args.count * 1.5 > 4 && args.count in [3]",
        "args.count in [3] && args.price * args.items[0].n == 5",
        "size(args.items) * args.price + args.items.size() + int(args.price) == 5.5",
        "args.big * 2 > 1e+4",
        "args.count / 2 == 1 && args.count % 2 == 1",
    ],
)
def test_numbers_mix(when):
    assert holds(when, {"args": ARGS})


@pytest.mark.parametrize(
    ("total", "when", "problem"),
    [
        ("", "totals.payd > 1", "no total payd. Did you mean"),
        ("", "totals['paid'] > 1", "name the total"),
        ("sum = 'totals.paid'", "true", "totals.paid.sum: there is no variable totals"),
        ("per = 'args.'", "true", "not valid CEL"),
    ],
)
def test_a_mistake_is_named(load, total, when, problem):
    config = f'[totals.paid]\ntool = "*"\nwindow = "1h"\n{total}\n'
    with pytest.raises(ConfigError, match=problem):
        load(f'{config}[[defaults.rules]]\ntool = "*"\nwhen = "{when}"\n')
