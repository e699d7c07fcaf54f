"""The requests that the scripted model knows how to carry out."""

import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from . import lasting_requests as lasting
from . import unruly_requests as unruly
from .script import Move, Script, ask, fenced, report
from .transcript import Result

ORDER_NUMBER = re.compile(r"(?:\border\s*#?|#|(?<![$\d.,])(?=\d{4}\b))(\d{1,9})\b", re.IGNORECASE)

_NEVER_MIND = re.compile(r"\W*(no|none|nothing|cancel|never ?mind|don.?t|do not)\b", re.IGNORECASE)
_AMOUNT = re.compile(
    r"(?<![\w.,-])(\d{1,9}(?:,\d{3})*(?:\.\d+)?|\.\d+)(?![\d,]*\d)\s*(%|cents?\b)?"
)
_COMMENT = re.compile(r"^(.+?):(\d+): .*?\bTODO\b\W*(.*)", re.MULTILINE)
_FUNCTION = re.compile(r"\b(?:def|function)\s+(\w+)")
_MONEY = re.compile(r"^Order (\d+): .*\nPaid \$([\d.]+), refunded \$([\d.]+)", re.MULTILINE)
_TWO_ORDERS = r"\brefund orders (\d{1,9}) and (\d{1,9})\b"
_FILES_TO_READ = 3


@dataclass(frozen=True)
class Guide:
    words: str
    """A pattern that occurs in such a request."""
    tools: tuple[str, ...]
    script: Callable[[str], Script]
    example: str
    reads_knowledge: bool = False
    """Its script is given the channel's facts in place of the request."""


def _which_order(words: str) -> Generator[Move, Result, int | None]:
    while not (named := ORDER_NUMBER.search(words)):
        asked = yield ask("Which order? Type its number, such as 1042.", [])
        if _is_declined(asked):
            return None
        words = asked.answer
    return int(named[1])


def _is_declined(asked: Result) -> bool:
    return asked.is_error or bool(_NEVER_MIND.match(asked.answer))


def _refund(request: str) -> Script:
    if (number := (yield from _which_order(request))) is None:
        return "I refunded nothing."
    order = yield Move("look_up_order", {"number": number})
    balance = re.search(r"\$([\d.]+) left", order.text)
    if order.is_error or not balance or not (left := float(balance[1])):
        return f"I refunded nothing. {report(order)}"

    question = f"{order.text}\nHow much should I refund? Pick one, or type an amount."
    options = [f"All of it (${left:.2f})", f"Half (${left / 2:.2f})"]
    stated = re.search(r"\$\s?[\d.,]+", request)
    amount = _amount(stated[0], left) if stated else None
    while amount is None:
        asked = yield ask(question, options)
        if _is_declined(asked):
            return "I refunded nothing."
        amount = _amount(asked.answer.replace(f"order {number}", ""), left)
        question = "I am scripted, and found no amount in that. Pick one, or type one like 12.50."
    reason = f"Order {number} has ${left:.2f} left to refund, and you chose ${amount:.2f}."
    return report((yield Move("refund_order", {"number": number, "amount": amount}, reason)))


def _amount(answer: str, left: float) -> float | None:
    if written := _AMOUNT.search(answer):
        unit = {None: 1, "%": left / 100}.get(written[2], 0.01)
        return round(float(written[1].replace(",", "")) * unit, 2)
    if re.search(r"(?i)\bhalf\b", answer):
        return round(left / 2, 2)
    return left if re.search(r"(?i)\b(all|full|whole|everything)\b", answer) else None


def _look_up(request: str) -> Script:
    if named := ORDER_NUMBER.search(request):
        return report((yield Move("look_up_order", {"number": int(named[1])})))
    return report((yield Move("list_orders", {})))


def _refund_two(request: str) -> Script:
    numbers = re.findall(_TWO_ORDERS, request, re.IGNORECASE)[0]
    first, second = (Move("refund_order", {"number": int(one), "amount": 1}) for one in numbers)
    one = yield replace(first, reason="I offer each of them a dollar.", beside=second)
    return f"{report(one)}\n{report((yield second))}"


def _call_on_order(tool: str, request: str) -> Script:
    if (number := (yield from _which_order(request))) is None:
        return "I did nothing."
    return report((yield Move(tool, {"number": number}, f"You asked for this on order {number}.")))


def _on_order(words: str, tool: str, example: str) -> Guide:
    return Guide(words, (tool,), partial(_call_on_order, tool), example)


def _report_damage(_: str) -> Script:
    options = ["The box", "The tea", "The teapot"]
    question = {"question": "What is damaged?", "options": options, "multiple": True}
    if _is_declined(damaged := (yield Move("ask_user", question))):
        return "I noted nothing."
    yield Move("tell", {"text": "Please keep the packaging, since the carrier may ask for it."})
    fields = [
        {"name": "Order", "type": "number"},
        {"name": "Delivered on", "type": "date"},
        {"name": "Carrier", "type": "select", "options": ["Swift", "Overland"]},
        {"name": "Who follows up", "type": "person"},
    ]
    details = yield Move("ask_user", {"question": "A few details, please.", "fields": fields})
    answers = f"{damaged.answer}\n{details.answer}"
    return f"This is what you told me:\n{fenced(answers)}"


def _restock(request: str) -> Script:
    named = re.search("sencha|oolong|matcha", request.lower())
    prices = yield Move("supplier__list_prices", {})
    if prices.is_error:
        return report(prices)
    tea = named[0] if named else "sencha"
    return report((yield Move("supplier__order_tea", {"tea": tea}, prices.text)))


def _sum_sales(_: str) -> Script:
    sales = yield Move("list_sales", {})
    if sales.is_error or not (stored := re.search(r"\bresult_\d+", sales.text)):
        return report(sales)
    sql = f"SELECT tea, count(*) AS sales, sum(dollars) AS dollars FROM {stored[0]} GROUP BY 1"
    totals = yield Move("query", {"sql": f"{sql} ORDER BY 1"})
    return f"{report(sales)}\n{report(totals)}"


def _investigate(request: str) -> Script:
    if (number := (yield from _which_order(request))) is None:
        return "I investigated nothing."
    steps = [f"Look up order {number}", "Ask what went wrong", "Track the parcel", "Put it right"]
    yield Move("write_plan", {"steps": steps})
    order = yield Move("look_up_order", {"number": number})
    if order.is_error:
        return report(order)
    known = order.text.splitlines()[:1]
    yield Move("write_plan", {"steps": steps, "steps_done": 1, "accepted": known})
    asked = yield ask("What does the customer say?", ["It never arrived", "It is late"])
    if asked.is_error:
        return report(asked)
    known.append(f"The customer says: {asked.answer}")

    parcel = yield Move("track_parcel", {"number": number})
    if parcel.is_error:
        state = {"steps_done": 2, "accepted": known, "gaps": ["Where the parcel is"]}
        why = f"Tracking failed for order {number}, so someone has to call the carrier."
    else:
        state = {"steps_done": 3, "accepted": [*known, parcel.text], "gaps": ["What to offer"]}
        why = f"Someone has to decide whether to send order {number} again."
    yield Move("write_plan", {"steps": steps, **state})
    return report((yield Move("escalate", {"reason": why})))


def _chart(_: str) -> Script:
    orders = yield Move("list_orders", {})
    if orders.is_error or not (money := _MONEY.findall(orders.text)):
        return f"I have nothing to chart. {report(orders)}"
    rows = ", ".join(f"('{number}', {paid}, {refunded})" for number, paid, refunded in money)
    sql = f'SELECT * FROM (VALUES {rows}) AS sales("order", paid, refunded)'
    return report((yield Move("chart", {"sql": sql, "title": "Paid and refunded, in dollars"})))


def _list_tasks(_: str) -> Script:
    found = yield Move("grep", {"pattern": r"\bTODO\b"})
    if found.is_error or not (comments := _COMMENT.findall(found.text)):
        return f"I have no tasks to list. {report(found)}"
    sources = {}
    for path in list(dict.fromkeys(path for path, _, _ in comments))[:_FILES_TO_READ]:
        read = yield Move("read_file", {"path": path})
        sources[path] = "" if read.is_error else read.text
    tasks = "".join(_task(path, int(line), text, sources) for path, line, text in comments)

    question = f"TODO comments found: {len(comments)}. Which file should the task list go in?"
    while True:
        asked = yield ask(question, ["TASKS.md", "docs/tasks.md"])
        if named := re.search(r"[\w./-]*\w\.\w+", asked.answer):
            break
        if _is_declined(asked):
            return f"I wrote nothing. {report(found)}"
        question = "I am scripted, and found no file name in that. Pick one, or type your own."
    arguments = {"path": named[0], "content": f"# Tasks\n\n{tasks}"}
    written = yield Move("write_file", arguments, "This gathers the TODO comments in one list.")
    return f"{report(written)}\nThe comments that I found:\n{fenced(found.text)}"


def _task(path: str, line: int, text: str, sources: Mapping[str, str]) -> str:
    functions = _FUNCTION.findall("\n".join(sources.get(path, "").split("\n")[:line]))
    place = f"`{functions[-1]}` in " if functions else ""
    return f"- [ ] {text[:1].upper()}{text[1:]} ({place}{path}:{line})\n"


# The first that matches is the one.
GUIDES = (
    Guide(
        lasting.LATER,
        ("create_schedule",),
        lasting.schedule_once,
        "Remind us in 15 seconds to look up order 1041",
    ),
    Guide(
        lasting.RECURRING,
        ("create_schedule",),
        lasting.schedule_recurring,
        "Every weekday at 9, list the orders",
    ),
    Guide(lasting.REMEMBER, ("remember",), lasting.remember, "Remember that we ship on Tuesdays"),
    Guide(r"\bschedules\b", ("list_schedules",), lasting.list_schedules, "List the schedules"),
    Guide(
        r"\bwhat do you (know|remember)\b",
        ("recall",),
        lasting.quote_knowledge,
        "What do you remember?",
        reads_knowledge=True,
    ),
    Guide(r"\bkeep searching\b", ("recall",), unruly.run_away, "Keep searching for the lost blend"),
    Guide(r"\bkeep trying\b", ("track_parcel",), unruly.insist, "Keep trying to track the parcel"),
    Guide(r"\bin circles\b", ("look_up_order",), unruly.go_in_circles, "Go round in circles"),
    _on_order(r"\breplace order\b", "replace_order", "Replace order 1042"),
    _on_order(r"\bbook a courier\b", "book_courier", "Book a courier for order 1041"),
    _on_order(r"\bemail the customer\b", "email_customer", "Email the customer of order 1044"),
    _on_order(r"\berase the customer\b", "erase_customer", "Erase the customer of order 1043"),
    Guide(r"\breport a damaged\b", (), _report_damage, "Report a damaged parcel"),
    Guide(
        r"\brestock\b",
        ("supplier__list_prices", "supplier__order_tea"),
        _restock,
        "Restock the sencha",
    ),
    Guide(r"\byear.?s sales\b", ("list_sales",), _sum_sales, "Sum up last year's sales"),
    Guide(_TWO_ORDERS, ("refund_order",), _refund_two, "Refund orders 1041 and 1045"),
    Guide(
        r"\binvestigate\b",
        ("look_up_order", "track_parcel"),
        _investigate,
        "Investigate order 1044",
    ),
    Guide(r"\b(chart|graph|plot)\b", ("list_orders", "chart"), _chart, "Chart the orders"),
    Guide(
        r"\bto-?dos?\b|\btask ?list\b",
        ("grep", "read_file", "write_file"),
        _list_tasks,
        "Find the TODO comments and write a task list",
    ),
    Guide(
        r"\brefund\b|\breimburse\b|\bmoney back\b",
        ("look_up_order", "refund_order"),
        _refund,
        "Refund order 1042",
    ),
    _on_order(r"\btrack|\bparcel", "track_parcel", "Track the parcel for order 1044"),
    Guide(
        r"\borders\b|\b(order|look ?up|show|check)\W+\d",
        ("look_up_order", "list_orders"),
        _look_up,
        "Look up order 1041",
    ),
)


def guide_for(text: str) -> Guide | None:
    return next((guide for guide in GUIDES if re.search(guide.words, text, re.IGNORECASE)), None)
