"""The config of every replica, and the people whom it names."""

from tests.support.client import TOKEN
from tests.support.team import BEN, CY, DEE, OPS

LEADS, STANDING_LEADS = "S0LEADS", {BEN, CY}
MOST_REFUNDED, LARGE_ROW = 100, 500

POLICY = f"""
[clients.ci]
token = "{TOKEN}"
channel = "{OPS}"
requests_per_minute = 100_000

[channels.{OPS}]
tools = {{ ci__ship = "ask" }}
approvers = ["{BEN}"]

[totals.refunded]
tool = "refund"
sum = "args.amount"
per = "args.customer"
window = "24h"

[defaults.tools]
deploy = "ask"
release = "ask"
grant = "ask"
pay = "ask"
for_each = "auto"
note = "allow"
refund = "allow"
rebuild = "ask"
roll_back = "allow"
reset = "allow"
"book*" = "allow"

[[defaults.rules]]
tool = "release"
mode = "ask"
approvers = ["{LEADS}"]
quorum = 2

[[defaults.rules]]
tool = "refund"
when = "totals.refunded > {MOST_REFUNDED}"
mode = "off"

[[defaults.rules]]
tool = "pay"
when = "args.amount >= {LARGE_ROW}"
mode = "ask"
approvers = ["{DEE}"]

[[defaults.rules]]
tool = "pay"
mode = "ask"
approvers_from = "ops_tools.py:payroll"
"""
