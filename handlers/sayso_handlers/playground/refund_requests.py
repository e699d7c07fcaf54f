"""Scripts that give money back."""

import re
from dataclasses import replace
from decimal import Decimal

from . import phrases
from .script import Move, Script, ask, is_declined, sum_up, which_order

TWO_ORDERS = r"\brefund orders (\d{1,9}) and (\d{1,9})\b"
_NOTHING = "OK, I refunded nothing."


def refund(request: str) -> Script:
    if (number := (yield from which_order(request))) is None:
        return _NOTHING
    order = yield Move("look_up_order", {"number": number})
    balance = re.search(r"\$(\d+\.\d\d) left", order.text)
    if order.is_error or not balance or not (left := Decimal(balance[1])):
        return f"{sum_up(order)} I refunded nothing."

    question = f"{order.text}\nHow much should I refund?"
    options = [f"All of it (${left})", f"Half (${phrases.in_dollars('half', left)})"]
    said = phrases.amount_requested(request)
    while not (said and 0 < (amount := phrases.in_dollars(said, left)) <= left):
        if said:
            question = f"I can refund from $0.01 to ${left} of order {number}. How much?"
        asked = yield ask(question, options)
        if is_declined(asked):
            return _NOTHING
        said = phrases.amount_answered(asked.answer)
        question = "How much should I refund? Pick one, or type only the amount, such as $12.50."
    reason = f"Order {number} has ${left} left to refund."
    return sum_up((yield Move("refund_order", {"number": number, "amount": str(amount)}, reason)))


def refund_two(request: str) -> Script:
    numbers = re.findall(TWO_ORDERS, request, re.IGNORECASE)[0]
    first, second = (Move("refund_order", {"number": int(n), "amount": "1.00"}) for n in numbers)
    one = yield replace(first, reason="I offer each of them a dollar.", beside=second)
    return "\n".join(
        f"- Order {number}: {sum_up(result)}"
        for number, result in zip(numbers, [one, (yield second)], strict=True)
    )


def with_amount(amount: str, number: object) -> str:
    """The request that "make it $5" stands for."""
    share = amount if amount == "half" or re.search(r"\d", amount) else "all"
    return f"Refund {share} of order {number}"
