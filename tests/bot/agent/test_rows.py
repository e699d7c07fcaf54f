"""One card for many rows allows no more than a card for each would. Cases are random and seeded.

What a row needs is worked out here afresh, without Sayso's reading of policy.
"""

import csv
import io
import json
from collections import Counter
from dataclasses import dataclass
from random import Random

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons
from tests.support.jobs import open_office
from tests.support.team import ANA, BEN, CY, DEE, ELI

SEEDS = range(12)
GROUP, MEMBERS = "S0FINANCE", {DEE, ELI}
LEAVE_OUT = "Leave out exceptions"
TOTAL = """
[totals.refunded]
tool = "refund_order"
sum = "args.amount"
per = "args.customer"
window = "24h"
"""


@dataclass(frozen=True)
class Rule:
    subject: str
    limit: int
    mode: str
    approvers: list[str]
    quorum: int
    self_approval: bool

    def as_toml(self, channel):
        keys = {"tool": "refund_order", "when": f"{self.subject} > {self.limit}", "mode": self.mode}
        if self.mode == "ask":
            keys |= {key: getattr(self, key) for key in ("approvers", "quorum", "self_approval")}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        return f"[[channels.{channel}.rules]]\n{''.join(lines)}"

    def is_satisfied_by(self, signers):
        named = {*self.approvers, *(MEMBERS if GROUP in self.approvers else ())}
        counted = (named & signers) - (set() if self.self_approval else {ANA})
        return self.mode == "allow" or (self.mode == "ask" and len(counted) >= self.quorum)


class Case:
    def __init__(self, seed):
        random, self.channel = Random(seed), f"C0SEED{seed}"

        def rule(subject, limit, *modes):
            approvers = random.sample([ANA, BEN, CY, GROUP], 3)[: random.randint(1, 3)]
            approvers += [ELI] if approvers == [ANA] else []
            quorum = random.randint(1, 2 if len({*approvers} - {ANA}) > 1 else 1)
            mode = random.choice(modes)
            return Rule(subject, limit, mode, approvers, quorum, random.random() < 0.5)

        self.rules = [
            rule("args.amount", random.randint(60, 95), "ask", "off"),
            rule("totals.refunded", random.randint(100, 300), "ask", "ask", "off"),
        ]
        random.shuffle(self.rules)
        self.rules.append(rule("args.amount", 0, "ask", "ask", "allow"))
        amounts = [random.randint(1, 100) for _ in range(6)]
        rows = [(f"A{n}", amount) for n, amount in enumerate(amounts)]
        rows += [random.choice(rows), ("empty", None)]
        self.rows = [("first", 1), *random.sample(rows, len(rows))]
        self.meanwhile = random.choice([0, random.randint(50, 250)])
        people = random.sample([ANA, BEN, CY, DEE, ELI], 5)
        self.clicks = [(user, random.choice(["Approve", "Approve", LEAVE_OUT])) for user in people]

    @property
    def step(self):
        values = ", ".join(f"('{order}', {amount or 'NULL'})" for order, amount in self.rows)
        sql = f"SELECT *, '{self.channel}' AS customer FROM (VALUES {values}) t(\"order\", amount)"
        return call("for_each", tool="refund_order", sql=sql)

    def rule_for(self, amount, total):
        values = {"args.amount": amount, "totals.refunded": total}
        return next(rule for rule in self.rules if values[rule.subject] > rule.limit)


async def play(office, case):
    """Gives the rows that the card held out to run, who clicked, and the rows that ran."""
    office.model.script(case.step)
    thread = await office.ask(channel=case.channel)
    card = await thread.card()
    (file,) = (file for post in thread.posts for file in post.get("files", ()))
    lines = csv.DictReader(io.StringIO(office.slack.file_data(file["id"])[2].decode("utf-8-sig")))
    verdicts = [line["row_verdict"] for line in lines]
    if case.meanwhile:  # The total is no longer what the card was made from.
        other = call("refund_order", order="X", amount=case.meanwhile, customer=case.channel)
        office.model.script(other)
        await (await office.ask()).says("All done.")
    before, signers, ruled_out = len(office.effects()), set(), ("Invalid", "Refused")
    for user, label in case.clicks:
        if "Approve" not in (offered := buttons(card := thread.now(card))):
            break
        label, taken = label if label in offered else "Approve", signatures(office)
        await thread.click(card, label, user=user)
        await office.idle()
        signers.add(user)
        if label == LEAVE_OUT and signatures(office) > taken:
            ruled_out += ("Exception",)
    pairs = zip(case.rows, verdicts, strict=True)
    shown = [row for row, verdict in pairs if not verdict.startswith(ruled_out)]
    ran = [(each["order"], int(each["amount"])) for each in office.effects()[before:]]
    return shown, signers, ran


def signatures(office):
    return len(office.query("SELECT wait_id FROM responses"))


async def test_a_row_runs_once_at_most_as_shown_and_on_its_own_terms(office):
    cases, seen = [*map(Case, SEEDS)], Counter()
    office.slack.rate_limits = False
    office.slack.add_group(GROUP, "finance", MEMBERS)
    office.approving_groups.add(GROUP)
    for case in cases:
        office.slack.add_channel(case.channel, case.channel.lower())
    rules = "".join(rule.as_toml(case.channel) for case in cases for rule in case.rules)
    await open_office(office, top="[limits]\nmessages_per_minute = 1000", config=TOTAL + rules)

    for case in cases:
        shown, signers, ran = await play(office, case)
        rest, total = iter(shown), case.meanwhile
        for row in ran:
            assert row in rest, f"{case.channel}: {row} ran again, or was not among {shown}"
            total += row[1]
            rule = case.rule_for(row[1], total)
            assert rule.is_satisfied_by(signers), f"{case.channel}: {row} ran on {signers}"
            seen[rule.subject, rule.mode] += 1
        seen["held back"] += 0 < len(ran) < len(shown)
    # So it has not passed by running nothing, or for want of a hard case.
    kinds = ("args.amount", "allow"), ("args.amount", "ask"), ("totals.refunded", "ask")
    assert all(seen[kind] for kind in [*kinds, "held back"]), seen
