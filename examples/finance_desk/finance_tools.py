"""What the finance desk's agent can do."""

from decimal import Decimal
from typing import Annotated

import fake_books as books
from pydantic import Field

from sayso import ToolContext, ToolError, tool

Dollars = Annotated[Decimal, Field(gt=0, decimal_places=2)]


def cancel_refund(result: str) -> None:
    books.cancel(result)


@tool(
    risk="write",
    idempotent=True,  # A retry after a crash has the same key, so it pays nothing more.
    trusted=True,  # No outsider writes its result.
    undo=cancel_refund,
    describe=lambda customer, amount: f"Refund ${amount:,.2f} to {customer}",
)
def refund(customer: str, amount: Dollars, ctx: ToolContext) -> str:
    """Give a customer money back in tonight's payment run. Returns the refund's id."""
    if customer not in books.CUSTOMERS:
        raise ToolError(f"There is no customer {customer}.")
    return books.refund(customer, amount, key=ctx.idempotency_key)


@tool(risk="read", describe=lambda: "Read the latest mail")
def read_mail() -> str:
    """Show the latest mail to the finance desk."""
    return books.LATEST_MAIL


@tool(risk="write", targets=["to"], describe=lambda to: f"Send a mail to {to}")
def send_mail(to: str, text: str) -> str:
    """Send a mail from the finance desk."""
    books.send_mail(to, text)
    return f"The mail has gone to {to}."
