"""The sample team's requests, which the scripted model knows how to carry out."""

import re
from collections.abc import Mapping
from functools import partial

from . import reach_requests as reach
from . import refund_requests as refunds
from . import unruly_requests as unruly
from .script import ORDER_NUMBER, Guide, Move, Script, ask, is_declined, sum_up, which_order

_COMMENT = re.compile(r"^(.+?):(\d+): .*?\bTODO\b\W*(.*)", re.MULTILINE)
_FUNCTION = re.compile(r"\b(?:def|function)\s+(\w+)")
_TOTAL = re.compile(r"^(\w+),(\d+),(\d+)\s*$", re.MULTILINE)
_FILES_TO_READ = 3


def _look_up(request: str) -> Script:
    if named := ORDER_NUMBER.search(request):
        return sum_up((yield Move("look_up_order", {"number": int(named[1])})))
    orders = yield Move("list_orders", {})
    return sum_up(orders, re.sub(r"(?m)^(Order .*)\n", r"- \1 ", orders.text))


def _email(request: str) -> Script:
    """It takes long enough for its plan to be shown."""
    if (number := (yield from which_order(request))) is None:
        return "OK, I sent nothing."
    steps = [f"Look up order {number}", "Email the customer", "Report back"]
    if (order := (yield Move("look_up_order", {"number": number}))).is_error:
        return sum_up(order)
    yield Move("write_plan", {"steps": steps, "steps_done": 1})
    sent = yield Move(
        "email_customer", {"number": number}, "They should know that it is on its way."
    )
    return sum_up(sent, "I emailed the customer.")


def _call_on_order(tool: str, request: str) -> Script:
    if (number := (yield from which_order(request))) is None:
        return "OK, I did nothing."
    return sum_up((yield Move(tool, {"number": number}, f"The request names order {number}.")))


def _on_order(words: str, tool: str, example: str) -> Guide:
    return Guide(words, (tool,), partial(_call_on_order, tool), example)


def _report_damage(_: str) -> Script:
    options = ["The box", "The tea", "The teapot"]
    question = {"question": "What is damaged?", "options": options, "multiple": True}
    if is_declined(damaged := (yield Move("ask_user", question))):
        return "OK, I noted nothing."
    yield Move("tell", {"text": "Please keep the packaging, since the carrier may ask for it."})
    fields = [
        {"name": "Order", "type": "number"},
        {"name": "Delivered on", "type": "date"},
        {"name": "Carrier", "type": "select", "options": ["Swift", "Overland"]},
        {"name": "Who follows up", "type": "person"},
    ]
    details = yield Move("ask_user", {"question": "A few details, please.", "fields": fields})
    if is_declined(details):
        return "OK, I noted nothing."
    noted = [f"Damaged: {', '.join(damaged.answer.splitlines())}", *details.answer.splitlines()]
    return "Thank you. This is what I noted:\n" + "\n".join(f"- {line}" for line in noted)


def _restock(request: str) -> Script:
    named = re.search("sencha|oolong|matcha", request.lower())
    prices = yield Move("supplier__list_prices", {})
    if prices.is_error:
        return sum_up(prices)
    tea = named[0] if named else "sencha"
    return sum_up((yield Move("supplier__order_tea", {"tea": tea}, prices.text)))


def _sum_sales(_: str) -> Script:
    sales = yield Move("list_sales", {})
    if sales.is_error or not (stored := re.search(r"\bresult_\d+", sales.text)):
        return sum_up(sales)
    sql = f"SELECT tea, count(*) AS sales, sum(dollars) AS dollars FROM {stored[0]} GROUP BY 1"
    totals = yield Move("query", {"sql": f"{sql} ORDER BY 1"})
    rows = [f"| {t} | {int(n):,} | ${int(d):,} |" for t, n, d in _TOTAL.findall(totals.text)]
    table = "\n".join(["| Tea | Sales | Takings |", "|---|--:|--:|", *rows])
    return sum_up(totals, f"This is what the shop sold in the last 365 days.\n\n{table}")


def _investigate(request: str) -> Script:
    if (number := (yield from which_order(request))) is None:
        return "OK, I'll leave it there."
    steps = [f"Look up order {number}", "Ask what went wrong", "Track the parcel", "Put it right"]
    yield Move("write_plan", {"steps": steps})
    order = yield Move("look_up_order", {"number": number})
    if order.is_error:
        return sum_up(order)
    known = order.text.splitlines()[:1]
    yield Move("write_plan", {"steps": steps, "steps_done": 1, "accepted": known})
    asked = yield ask("What does the customer say?", ["It never arrived", "It is late"])
    if is_declined(asked):
        return "OK, I'll leave it there."
    known.append(f"The customer says: {asked.answer}")

    parcel = yield Move("track_parcel", {"number": number})
    if parcel.is_error:
        state = {"steps_done": 2, "accepted": known, "gaps": ["Where the parcel is"]}
        why = f"Tracking failed for order {number}, so someone has to call the carrier."
    else:
        state = {"steps_done": 3, "accepted": [*known, parcel.text], "gaps": ["What to offer"]}
        why = f"Someone has to decide whether to send order {number} again."
    yield Move("write_plan", {"steps": steps, **state})
    return sum_up((yield Move("escalate", {"reason": why})))


def _list_tasks(_: str) -> Script:
    found = yield Move("grep", {"pattern": r"\bTODO\b"})
    if found.is_error or not (comments := _COMMENT.findall(found.text)):
        return sum_up(found, "I found no TODO comments, so there are no tasks to list.")
    sources = {}
    for path in list(dict.fromkeys(path for path, _, _ in comments))[:_FILES_TO_READ]:
        read = yield Move("read_file", {"path": path})
        sources[path] = "" if read.is_error else read.text
    tasks = "".join(_task(path, int(line), text, sources) for path, line, text in comments)

    counted = f"{len(comments)} TODO comment{'s' if comments[1:] else ''}"
    question = f"I found {counted}. Which file should the task list go in?"
    while True:
        asked = yield ask(question, ["TASKS.md", "docs/tasks.md"])
        if named := re.search(r"[\w./-]*\w\.\w+", asked.answer):
            break
        if is_declined(asked):
            return "OK, I wrote nothing."
        question = "Which file should it go in? Pick one, or type a name such as NOTES.md."
    arguments = {"path": named[0], "content": f"# Tasks\n\n{tasks}"}
    written = yield Move("write_file", arguments, "This gathers the TODO comments in one list.")
    return sum_up(written, f"I made a task list from the {counted} that I found.")


def _task(path: str, line: int, text: str, sources: Mapping[str, str]) -> str:
    functions = _FUNCTION.findall("\n".join(sources.get(path, "").split("\n")[:line]))
    place = f"`{functions[-1]}` in " if functions else ""
    return f"- [ ] {text[:1].upper()}{text[1:]} ({place}{path}:{line})\n"


# The first that matches is the one.
GUIDES = (
    Guide(r"\bkeep searching\b", ("recall",), unruly.run_away, "Keep searching for the lost blend"),
    Guide(r"\bkeep trying\b", ("track_parcel",), unruly.insist, "Keep trying to track the parcel"),
    Guide(r"\bin circles\b", ("look_up_order",), unruly.go_in_circles, "Go round in circles"),
    Guide(
        reach.ADD_EVENT,
        ("calendar__add_event",),
        reach.add_event,
        "Put a tasting in my calendar on Friday",
    ),
    Guide(r"\bcalendar\b", ("calendar__list_events",), reach.read_calendar, "Show my calendar"),
    Guide(r"\bfix\b.*\btest", ("shell", "apply_changes"), reach.fix_test, "Fix the failing test"),
    _on_order(r"\bbook a courier\b", "book_courier", "Book a courier for order 1041"),
    Guide(
        r"\bemail the customer\b",
        ("look_up_order", "email_customer"),
        _email,
        "Email the customer of order 1044",
    ),
    Guide(r"\breport a damaged\b", (), _report_damage, "Report a damaged parcel"),
    Guide(
        r"\brestock\b",
        ("supplier__list_prices", "supplier__order_tea"),
        _restock,
        "Restock the sencha",
    ),
    Guide(r"\byear.?s sales\b", ("list_sales",), _sum_sales, "Sum up last year's sales"),
    Guide(refunds.TWO_ORDERS, ("refund_order",), refunds.refund_two, "Refund orders 1041 and 1045"),
    Guide(
        r"\binvestigate\b",
        ("look_up_order", "track_parcel"),
        _investigate,
        "Investigate order 1044",
    ),
    Guide(
        r"\bto-?dos?\b|\btask ?list\b",
        ("grep", "read_file", "write_file"),
        _list_tasks,
        "Find the TODO comments and write a task list",
    ),
    Guide(
        r"\brefund\b|\breimburse\b|\bmoney back\b",
        ("look_up_order", "refund_order"),
        refunds.refund,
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
