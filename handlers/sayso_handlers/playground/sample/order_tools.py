"""The tea shop's tools. Each is a typed, documented function, as yours would be."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso import ToolContext, ToolError, tool

DATABASE = Path(__file__).with_name("orders.db")
DELIVERY_DAYS = {"Swift": 2, "Overland": 5}
CENT = Decimal("0.01")

# A Decimal is exact where a float is not. With two places, it reads on a card as money does.
Amount = Annotated[
    Decimal,
    Field(ge=CENT, le=1_000_000, decimal_places=2),
    AfterValidator(lambda amount: amount.quantize(CENT)),
]
Order = Annotated[int, Field(title="Order")]


@tool(risk="read", describe=lambda number: f"Look up order {number}")
def look_up_order(number: Order) -> str:
    """Show an order, with what was paid and what can still be refunded.

    Args:
        number: The order's number, such as 1042.
    """
    with transaction() as database:
        return in_words(find_order(database, number))


@tool(risk="read", describe=lambda: "List the orders")
def list_orders() -> str:
    """List every order."""
    with transaction() as database:
        return "\n".join(map(in_words, database.execute("SELECT * FROM orders ORDER BY number")))


@tool(
    risk="write",
    idempotent=True,
    describe=lambda number, amount: f"Refund ${amount} on order {number}",
)
def refund_order(number: Order, amount: Amount, ctx: ToolContext) -> str:
    """Give a customer back some or all of what they paid.

    Args:
        number: The order's number.
        amount: In dollars.
    """
    cents = int(amount / CENT)
    with transaction() as database:
        order = find_order(database, number)
        # A retry after a crash comes with the same key, and so refunds nothing more.
        is_first_attempt = database.execute(
            "INSERT OR IGNORE INTO refunds VALUES (?, ?, ?, ?)",
            (ctx.idempotency_key, number, cents, ctx.requester),
        ).rowcount
        if is_first_attempt:
            if cents > (left := order["paid"] - order["refunded"]):
                # A ToolError promises that nothing changed. It rolls the insert back.
                raise ToolError(f"Only {dollars(left)} of order {number} is left to refund.")
            database.execute(
                "UPDATE orders SET refunded = refunded + ? WHERE number = ?", (cents, number)
            )
        order = find_order(database, number)
    rest = dollars(order["paid"] - order["refunded"])
    return f"I refunded {dollars(cents)} to {order['customer']}. Order {number} has {rest} left."


@tool(risk="read", describe=lambda number: f"Track the parcel for order {number}")
def track_parcel(number: Order) -> str:
    """Say who carries an order, and how long they take.

    Args:
        number: The order's number.
    """
    with transaction() as database:
        carrier = find_order(database, number)["carrier"]
    # A bug, left in to show a traceback: order 1044 went with a carrier that is not listed.
    days = DELIVERY_DAYS[carrier]
    return f"Order {number} is with {carrier}, which delivers in {days} days."


@tool(risk="read", describe=lambda: "List last year's sales")
def list_sales() -> list[dict[str, object]]:
    """List every sale over the counter in the last 365 days."""
    dice, today = Random(0), datetime.now(UTC).date()
    return [
        {
            "day": str(today - timedelta(days=dice.randint(1, 365))),
            "tea": dice.choice(["sencha", "oolong", "matcha"]),
            "dollars": dice.randint(4, 60),
        }
        for _ in range(5000)
    ]


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.row_factory = sqlite3.Row
        database.execute("BEGIN IMMEDIATE")  # Two refunds at once must not see the same balance.
        yield database


def find_order(database: sqlite3.Connection, number: int) -> sqlite3.Row:
    found = database.execute("SELECT * FROM orders WHERE number = ?", (str(number),))
    order: sqlite3.Row | None = found.fetchone()
    if order is None:
        raise ToolError(f"There is no order {number}.")
    return order


def in_words(order: sqlite3.Row) -> str:
    paid, refunded = order["paid"], order["refunded"]
    return (
        f"Order {order['number']}: {order['item']}, for {order['customer']}.\n"
        f"Paid {dollars(paid)}, refunded {dollars(refunded)}, {dollars(paid - refunded)} left."
    )


def dollars(cents: int) -> str:
    return f"${cents * CENT}"
