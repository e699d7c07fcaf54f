"""The terms of a call: a table of examples, and the ceiling as a property."""

import tomllib
from fnmatch import fnmatchcase
from itertools import combinations, permutations
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sayso.authority.cases import Case, Requester
from sayso.authority.modes import Gate
from sayso.authority.signing import Signature
from sayso.authority.terms import terms_for
from sayso.domain.directory import Person
from sayso.settings import Changes, Environment, Settings

GROUPS = {"ANA": [], "BEN": ["S0LEADS"], "CY": ["S0FINANCE"], "DEE": ["S0LEADS", "S0FINANCE"]}
ENVIRONMENT = Environment(database_url="sqlite://")
RUN, ASK, REFUSE = Gate.RUN, Gate.ASK, Gate.REFUSE


def terms(config, *, slack=None, risk="write", by="ANA", amount=10, channel="C0OPS", **facts):
    """For a call of `refund`. The first of those it is asked `by` started the run."""
    loaded = Settings(**config, path=Path("sayso.toml"), env=ENVIRONMENT)
    people = [Requester(Person(f"U0{n}", n), frozenset(GROUPS[n])) for n in by.split()]
    case = Case(channel, {"amount": amount}, people[0].person.id, people, **facts)
    return terms_for(loaded.channel(channel, slack and Changes(**slack)), "refund", risk, case)


def written(lines):
    """Keys of the channel's table, unless they name another. Semicolons part the lines."""
    wider = ("defaults.", "dms.", "ceiling.")
    keys = [line.strip() for line in lines.split(";") if line.strip()]
    return tomllib.loads(
        "\n".join(k if k.startswith(wider) else f"channels.C0OPS.{k}" for k in keys)
    )


def signed(names):
    return [Signature(f"U0{name}", GROUPS[name]) for name in names]


def mode(value, entry="refund"):
    return f"tools.'{entry}' = '{value}';"


def rules(*bodies):
    return "rules = [" + ", ".join(f"{{ tool = 'ref*', {body} }}" for body in bodies) + "];"


def in_slack(value, entry="refund"):
    return {"slack": {"tools": {entry: value}}}


BIG = "when = 'args.amount > 500'"
IS_BEN = """when = 'user.id == "U0BEN"'"""
ASKS, ALLOWED = mode("ask"), mode("allow")

GATES = {
    "off until named": ("", {}, REFUSE),
    "ask holds for a read": (ASKS, {"risk": "read"}, ASK),
    "auto runs a read": (mode("auto"), {"risk": "read"}, RUN),
    "auto asks for a write": (mode("auto"), {}, ASK),
    "allow runs anything": (ALLOWED, {"risk": "destructive"}, RUN),
    "unless the call must ask": (ALLOWED, {"must_ask": True}, ASK),
    "which lifts no off": (mode("off"), {"must_ask": True}, REFUSE),
    "a name beats a pattern": (ALLOWED + mode("off", "refund*"), {}, RUN),
    "a longer pattern wins": (mode("allow", "ref*") + mode("off", "r*"), {}, RUN),
    "a tie is strict": (mode("allow", "re*") + mode("ask", "*nd"), {}, ASK),
    "channel over defaults": (f"defaults.{ASKS}" + mode("allow", "*"), {}, RUN),
    "a pattern lifts no exact off": ("defaults." + mode("off") + mode("allow", "*"), {}, REFUSE),
    "a name does": ("defaults." + mode("off") + ALLOWED, {}, RUN),
    "dms apply in a DM": (f"dms.{ALLOWED}", {"channel": "D0ANA"}, RUN),
    "and only there": (f"dms.{ALLOWED}", {}, REFUSE),
    "Slack loosens": (mode("off"), in_slack("allow"), RUN),
    "Slack tightens": (ALLOWED, in_slack("off", "*"), REFUSE),
    "Slack's pattern lifts no exact off": (mode("off"), in_slack("allow", "*"), REFUSE),
    "a rule tightens": (ALLOWED + rules(f"{BIG}, mode = 'ask'"), {"amount": 500.5}, ASK),
    "only if it matches": (ALLOWED + rules(f"{BIG}, mode = 'ask'"), {"amount": 500}, RUN),
    "a rule loosens": (ASKS + rules("mode = 'allow'"), {}, RUN),
    "but not off": (mode("off") + rules("mode = 'allow'"), {}, REFUSE),
    "nor Slack's mode": (rules("mode = 'allow'"), in_slack("ask"), ASK),
    "which it can tighten": (rules("mode = 'off'"), in_slack("allow"), REFUSE),
    "the first rule wins": (ASKS + rules("quorum = 1", "mode = 'allow'"), {}, ASK),
    "the channel's rules go first": (
        ASKS + "defaults." + rules("mode = 'off'") + rules("mode = 'allow'"),
        {},
        RUN,
    ),
    "a rule reads the channel": (
        f"defaults.{ALLOWED}defaults." + rules("when = 'channel.is_dm', mode = 'off'"),
        {"channel": "D0ANA"},
        REFUSE,
    ),
    "a user by group": (ALLOWED + "users = ['S0LEADS']", {"by": "BEN"}, RUN),
    "not a user": (ALLOWED + "users = ['S0LEADS']", {}, REFUSE),
    "no users at all": (ALLOWED + "users = []", {}, REFUSE),
    "every requester is a user": (ALLOWED + "users = ['S0LEADS']", {"by": "BEN ANA"}, REFUSE),
    "a rule's users": (ALLOWED + rules("users = ['U0BEN']"), {"by": "BEN ANA"}, REFUSE),
    "add to the channel's": (ALLOWED + "users = 'U0BEN';" + rules("users = 'U0ANA'"), {}, REFUSE),
    "one person's rule": (ASKS + rules(f"{IS_BEN}, mode = 'allow'"), {"by": "BEN"}, RUN),
    "is not lent to another": (ASKS + rules(f"{IS_BEN}, mode = 'allow'"), {"by": "BEN ANA"}, ASK),
    "the ceiling holds the channel": (ALLOWED + "ceiling.refund = 'ask'", {}, ASK),
    "and a rule": (ASKS + rules("mode = 'allow'") + "ceiling.'*' = 'auto'", {}, ASK),
    "and Slack": ("ceiling.refund = 'off'", in_slack("allow"), REFUSE),
    "it turns nothing on": ("ceiling.refund = 'allow'", {}, REFUSE),
    "no entry lifts another": (ALLOWED + "ceiling.refund = 'allow'; ceiling.'*' = 'ask'", {}, ASK),
}


@pytest.mark.parametrize(("config", "facts", "expected"), GATES.values(), ids=GATES)
def test_whether_a_call_runs(config, facts, expected):
    found = terms(written(config), **facts)
    assert found.gate is expected
    assert bool(found.refusal) == (expected is REFUSE)


@pytest.mark.parametrize("when", ["args.absent > 1", "args.amount", "args.amount / 0 > 1"])
def test_a_broken_rule_refuses_and_is_named(when):
    found = terms(written(ALLOWED + rules(BIG, f"when = '{when}', mode = 'allow'")))
    assert found.gate is REFUSE
    assert "channels.C0OPS.rules (item 2)" in found.in_full
    assert "channels" not in found.refusal  # That is for people, who may not be admins.


LEADS, BOTH = "approvers = ['S0LEADS'];", "require = [['S0LEADS'], ['S0FINANCE']];"
NOT_SELF, BACKUP = "self_approval = false;", "escalate_to = ['U0CY'];"
FINANCE_AT_MOST = "ceiling.refund = { approvers = ['S0FINANCE'], self_approval = false };"
MANAGER = "approvers_from = 'hr.py:manager';"

# The config, the facts, signers who suffice, and signers who do not.
SIGNERS = {
    "the starter by default": ("", {"by": "ANA BEN"}, "ANA", "BEN CY"),
    "approvers replace them": (LEADS, {}, "BEN", "ANA CY"),
    "a quorum counts people": (LEADS + "quorum = 2", {}, "BEN DEE", "BEN BEN CY"),
    "no requester": (LEADS + NOT_SELF, {"by": "ANA BEN"}, "DEE", "BEN"),
    "nor an earlier one": (LEADS + NOT_SELF, {"earlier_requesters": {"U0BEN"}}, "DEE", "BEN"),
    "one from each list": (BOTH, {}, "DEE BEN", "DEE ANA"),
    "in either order": (BOTH, {}, "DEE CY", "CY ANA"),
    "lists and a quorum": (BOTH + "quorum = 3", {}, "BEN CY DEE", "ANA BEN CY"),
    "lists and approvers": (BOTH + "approvers = 'U0ANA'", {}, "ANA BEN CY", "BEN CY DEE"),
    "a function's people": (MANAGER, {"named": {"hr.py:manager": [("U0CY",)]}}, "CY", "ANA BEN"),
    "a rule's approvers": (LEADS + rules("approvers = 'U0CY'"), {}, "CY", "BEN DEE"),
    "a rule's quorum": (LEADS + rules(f"{BIG}, quorum = 2"), {"amount": 501}, "BEN DEE", "BEN"),
    "a rule's self-approval": (LEADS + rules(NOT_SELF[:-1]), {"by": "BEN"}, "DEE", "BEN"),
    "each requester's rule": (
        LEADS + rules(f"{IS_BEN}, approvers = 'U0CY'"),
        {"by": "ANA BEN"},
        "BEN CY",
        "BEN DEE",
    ),
    "Slack's approvers": (LEADS, {"slack": {"approvers": ["U0CY"]}}, "CY", "BEN"),
    "Slack's quorum": (LEADS, {"slack": {"quorum": 2}}, "BEN DEE", "BEN"),
    "the ceiling's approvers": (FINANCE_AT_MOST, {"by": "CY"}, "DEE", "ANA BEN CY"),
    "as well as the channel's": (FINANCE_AT_MOST + LEADS, {}, "BEN CY", "CY"),
    "the ceiling's quorum": (
        LEADS + "ceiling.refund.quorum = 2",
        {"slack": {"quorum": 1}},
        "BEN DEE",
        "BEN",
    ),
    "not yet escalated": (LEADS + BACKUP, {}, "BEN", "CY"),
    "escalated": (LEADS + BACKUP, {"escalated": True}, "CY", "ANA"),
    "with the same quorum": (LEADS + BACKUP + "quorum = 2", {"escalated": True}, "BEN CY", "CY"),
    "but not past the ceiling": (
        FINANCE_AT_MOST + "escalate_to = 'U0BEN'",
        {"escalated": True},
        "CY",
        "BEN",
    ),
}


@pytest.mark.parametrize(("config", "facts", "enough", "short"), SIGNERS.values(), ids=SIGNERS)
def test_whose_signatures_suffice(config, facts, enough, short):
    approvers = terms(written(ASKS + config), **facts).approvers
    assert approvers.are_satisfied_by(signed(enough.split()))
    assert not approvers.are_satisfied_by(signed(short.split()))


def test_a_function_that_fails_or_names_nobody_leaves_nobody_to_approve():
    assert terms(written(ASKS + MANAGER)).gate is REFUSE
    approvers = terms(written(ASKS + MANAGER), named={"hr.py:manager": [()]}).approvers
    assert not approvers.are_satisfied_by(signed(GROUPS))


def test_a_rule_sets_the_timeout():
    config = written(ASKS + "approval_timeout = '1h';" + rules(f"{BIG}, approval_timeout = '5m'"))
    assert [terms(config, amount=amount).timeout for amount in (1, 501)] == [3600, 300]
    assert terms(written(ASKS)).timeout == 24 * 3600


@pytest.mark.parametrize(
    ("config", "facts", "expected"),
    [
        ("", {}, True),
        (LEADS, {"by": "BEN"}, True),
        (rules(BIG), {}, True),
        ("ceiling.refund = 'allow'", {}, True),
        ("", {"risk": "destructive"}, False),
        ("", {"by": "ANA BEN"}, False),
        ("", {"must_ask": True}, False),
        (LEADS, {}, False),
        (LEADS + NOT_SELF, {"by": "BEN"}, False),
        (LEADS + "quorum = 2", {"by": "BEN"}, False),
        (BOTH, {"by": "DEE"}, False),
        (rules(BIG), {"amount": 501}, False),
        ("ceiling.refund = 'ask'", {}, False),
        ("ceiling.refund = 'auto'", {}, False),
    ],
)
def test_what_a_grant_may_cover(config, facts, expected):
    assert terms(written(ASKS + config), **facts).grantable is expected


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def few(elements, most, least=1):
    return st.lists(st.sampled_from(list(elements)), min_size=least, max_size=most, unique=True)


modes = st.sampled_from(["allow", "ask", "auto", "allow", "ask", "auto", "off"])
entries = st.sampled_from(["refund", "ref*", "*", "other*"])
members = few(["S0LEADS", "S0FINANCE", *(f"U0{name}" for name in GROUPS)], 3)
quorums = st.integers(1, 3)
signing = {
    "approvers": members,
    "require": st.lists(members, min_size=1, max_size=2),
    "quorum": quorums,
    "self_approval": st.booleans(),
}
tables = st.dictionaries(entries, modes, max_size=2)
conditions = st.sampled_from(["args.amount > 500", "args.amount <= 500", 'user.id == "U0BEN"'])
rule = st.fixed_dictionaries(
    {"tool": entries}, optional={"when": conditions, "mode": modes, **signing}
)
ceiling = st.fixed_dictionaries({"mode": modes}, optional=signing)


def allowed_by(limit, signers, requesters):
    """What a ceiling's entry asks of a card, by trying every way to seat the signers."""

    def among(name, listed):
        return bool({f"U0{name}", *GROUPS[name]} & set(listed))

    valid = [name for name in signers if limit.get("self_approval", True) or name not in requesters]
    pool = [name for name in valid if "approvers" not in limit or among(name, limit["approvers"])]
    lists = limit.get("require", [])
    seatings = permutations(valid, len(lists))
    return len(pool) >= limit.get("quorum", 1) and any(all(map(among, s, lists)) for s in seatings)


@seed(1)
@settings(max_examples=600, deadline=None, database=None)
@given(
    limits=st.dictionaries(entries, ceiling, min_size=1, max_size=2),
    scope=some(tools=tables, rules=st.lists(rule, max_size=2), escalate_to=members, **signing),
    slack=some(tools=tables, approvers=members | st.just([]), quorum=quorums),
    risk=st.sampled_from(["read", "write", "destructive"]),
    people=few(GROUPS, 3),
    amounts=st.lists(st.sampled_from([1, 500, 501]), min_size=3, max_size=3),
    escalated=st.booleans(),
)
def test_nothing_gets_past_the_ceiling(limits, scope, slack, risk, people, amounts, escalated):
    config = {
        "ceiling": limits,
        "defaults": {"tools": {"*": "allow"}},
        "channels": {"C0OPS": scope},
    }
    binding = [limit for entry, limit in limits.items() if fnmatchcase("refund", entry)]
    needs_no_card = {"allow", "auto"} if risk == "read" else {"allow"}
    # The first person asks. Each of the others edits the amount, and so joins the requesters.
    for revision, amount in enumerate(amounts[: len(people)], 1):
        requesters = people[:revision]
        facts = {"risk": risk, "by": " ".join(requesters), "amount": amount, "escalated": escalated}
        found = terms(config, slack=slack, **facts)
        for limit in binding:
            if limit["mode"] == "off":
                assert found.gate is REFUSE
            if found.gate is RUN or found.grantable:
                assert limit["mode"] in needs_no_card
            if found.grantable:
                assert allowed_by(limit, requesters, requesters)
            for size in range(len(GROUPS) + 1):
                for signers in combinations(GROUPS, size):
                    if found.approvers.are_satisfied_by(signed(signers)):
                        assert allowed_by(limit, signers, requesters)


def test_a_shadow_rule_that_would_only_cancel_a_grant_is_recorded():
    found = terms(written("tools.refund = 'ask'; rules = [{tool = 'refund', shadow = true}]"))
    assert found.grantable and not found.shadow.grantable
