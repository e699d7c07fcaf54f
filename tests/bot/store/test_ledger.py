"""The ledger agrees with adding its entries up one by one."""

import random
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest

from sayso.authority.totals import Charge
from sayso.store import ledger
from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import upgrade

AMOUNTS = ["0.1", "0.2", "19.99", "1E+300", "0"]


@pytest.mark.databases
@pytest.mark.parametrize("seed", range(3))
def test_any_window_is_exact_whatever_came_late_or_was_taken_back(database_url, seed):
    chance, entries, counted = random.Random(seed), {}, set()
    with closing(Database(database_url, lease=15)) as database, database.transaction() as tx:
        upgrade(tx)
        for number in range(60):
            call = SimpleNamespace(id=chance.choice([*entries, *[f"c{number}"] * 30]), attempts=2)
            charge = Charge(chance.choice("ab"), Decimal(chance.choice(AMOUNTS)))
            if call.id not in entries:
                entries[call.id] = (tx.now - timedelta(seconds=chance.randrange(10)), charge)
                ledger.add(tx, [(call.id, *entries[call.id])])
                counted.add(call.id)
            elif chance.random() < 0.3:
                entries[call.id] = (tx.now, charge)
                ledger.enter(tx, call, [charge])
                counted.add(call.id)
            else:
                counted ^= {call.id}
                call.may_have_effect = call.id in counted
                ledger.recount(tx, call)

            since, but = tx.now - timedelta(seconds=chance.randrange(11)), chance.choice([*entries])
            inside = (entries[each][1] for each in counted - {but} if entries[each][0] > since)
            expected = sum(Fraction(each.amount) for each in inside if each.key == "a")
            assert Fraction(ledger.sum_since(tx, "a", since, but=but)) == expected
