"""Scripts for work that ends later, is taken back, or comes in rows."""

import re

from .script import Move, Script, sum_up

ACCESS = r"\baccess to the (till|stockroom|safe)\b"
SPREADSHEET = r"\brefund these\b"


def roll_back(_: str) -> Script:
    rolled = yield Move("roll_back", {}, "The previous version worked.")
    if rolled.is_error:
        return sum_up(rolled)
    return f"{sum_up(rolled)} {sum_up((yield Move('check_website', {})))}"


def give_access(request: str) -> Script:
    words, timing, said = request.lower(), {}, []
    if time := re.search(r"\bfor (\d{1,6}|an?) (second|minute|hour)", words):
        timing["lasts"] = f"{time[1] if time[1].isdigit() else 1}{time[2][0]}"
    for place in dict.fromkeys(re.findall("till|stockroom|safe", words)):
        given = yield Move("give_access", {"place": place, **timing}, "It is needed for a shift.")
        said.append(sum_up(given))
    return " ".join(said)


def refund_rows(tables: str) -> Script:
    if not tables:
        return "Attach a spreadsheet with the columns `order` and `amount`, and ask again."
    sql = f'SELECT "order" AS number, amount FROM {tables.split()[-1]}'
    rows = yield Move("for_each", {"tool": "refund_order", "sql": sql}, "Each row is a refund.")
    return sum_up(rows, "I went through the spreadsheet. The file above says how each row went.")
