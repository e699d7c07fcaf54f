import json
from decimal import Decimal
from typing import Any, Literal

import pytest
from mcp import types
from pydantic import BaseModel

from sayso.agent.definition.definition import Definition
from sayso.settings import load_settings
from sayso_handlers.doctor.conditions import check_conditions
from sayso_handlers.doctor.permissions import permissions_in
from sayso_handlers.doctor.places import ANY_CHANNEL, Place
from sayso_handlers.doctor.policy import dead_ends, risks, unnamed_tools
from sayso_tools.builtin.past_actions import PAST_ACTIONS
from sayso_tools.mcp.offers import to_tool
from sayso_tools.python.decorator import make_tool

PLACES = [Place(ANY_CHANNEL, "defaults")]
SERVER = '[mcp.wiki]\nurl = "http://127.0.0.1:9/mcp"\n'


class Line(BaseModel):
    price: Decimal
    parts: list["Line"] = []


def pay_back(
    customer: str,
    amount: Decimal,
    lines: list[Line],
    extra: dict[str, Any],
    speed: Literal["fast", "slow"] = "slow",
    limit: int | None = None,
) -> None:
    """Refund."""


def pay_check(customer: str) -> None:
    """Look."""


def defined(folder, config, tools='"*" = "allow"'):
    (folder / "sayso.toml").write_text(f"{SERVER}[defaults]\ntools = {{ {tools} }}\n{config}")
    settings = load_settings(folder / "sayso.toml", {})
    properties = {"page": {"type": "string"}, "size": {"type": ["integer"]}}
    properties["copies"] = {"type": "integer", "default": 1}
    schema = {"type": "object", "properties": properties, "required": ["page"]}
    offer = types.Tool(name="save", input_schema=schema)
    tools = [make_tool(pay_back, risk="write"), make_tool(pay_check, risk="read"), PAST_ACTIONS]
    tools.append(to_tool("wiki", settings.mcp["wiki"], offer, lambda value: value, None))
    return Definition(settings, {tool.name: tool for tool in tools})


def found(folder, config, **options):
    findings = check_conditions(defined(folder, config, **options), PLACES)
    return [f"{finding.status} {finding.message}" for finding in findings]


def rule(when, tool="pay_back", more=""):
    return f'[[defaults.rules]]\ntool = "{tool}"\nwhen = {json.dumps(when)}\nmode = "ask"\n{more}\n'


def total(expressions, tool="pay_back"):
    return f'[totals.paid]\ntool = "{tool}"\nwindow = "1h"\n{expressions}\n'


@pytest.mark.parametrize(
    ("tool", "when"),
    [
        ("pay_back", "args.amount * 2 > 5000 && args['speed'] in ['fast'] // args.old && x"),
        ("pay_back", "args.limit != null && args.limit > 5"),
        ("pay_back", "args.limit == null ? args.amount > 1 : args.limit > 1"),
        ("pay_back", "!(args.limit == null || args.limit < 5)"),
        ("pay_back", "args.lines.exists(l, l.price > 5 && size(l.parts) > 0)"),
        ("pay_back", "args.lines[2].price > 5 || args.lines.map(l, l.price).all(p, p > 1)"),
        ("pay_back", "args.extra.anything > 5 && args.extra.more.startsWith('a')"),
        ("pay_back", "int(args.customer) > 5 || {'a': 1}[args.customer] == 1"),
        ("pay_back", "args.customer == 'args.nothing && (' || args.customer.matches('^a?:')"),
        ("pay_back", "thread.exposed && origin.customer != 'person' && !user.is_admin"),
        ("pay_*", "has(args.amount) && args.amount > 5 && args.speed == 'fast'"),
        ("pay_*", "!has(args.amount) || args.amount > 5"),
        ("pay_*", "'amount' in args && args.amount > 5"),
        ("wiki__*", "has(args.size) && args.size > 5 && args.copies > 1 && !channel.is_dm"),
    ],
)
def test_a_sound_condition_raises_no_alarm(tmp_path, tool, when):
    assert found(tmp_path, rule(when, tool)) == []


@pytest.mark.parametrize(
    ("tool", "when", "status", "words"),
    [
        ("pay_back", "args.amout > 5", "fail", 'no args.amout. Did you mean "amount"?'),
        ("pay_back", "args.amount > 500 && args.custmer == 'a'", "fail", "no args.custmer"),
        ("pay_back", "args.amount < 500 || args.customer > 5", "fail", "args.customer is text"),
        ("pay_back", "args.amount > 9 ? args.speed > 1 : true", "fail", "args.speed is text"),
        ("pay_back", "args.lines.all(l, l.price > 9 && l.prise > 1)", "fail", "no l.prise"),
        ("pay_back", "args.amount.startsWith('1')", "fail", "args.amount is a number"),
        ("pay_back", "args.customer.matches('(')", "fail", "regular expression"),
        ("pay_back", "args.amount", "fail", "neither true nor false"),
        ("pay_back", "origin.custmer == 'model'", "fail", "no origin.custmer"),
        ("pay_back", "user.is_admin && user.email == 'a'", "fail", "no user.email"),
        ("pay_back", "channel.name == 'a'", "fail", "no channel.name"),
        ("pay_back", "thread.exposd", "fail", 'Did you mean "exposed"'),
        ("pay_*", "args.amount > 5", "fail", "for pay_check: there is no args.amount"),
        ("wiki__save", "args.page > 5", "fail", "args.page is text"),
        ("pay_back", "args.amount > 9 && args.limit > 5", "warn", "`args.limit != null`"),
        ("pay_back", "has(args.limit) && args.limit > 5", "warn", "args.limit is null"),
        ("wiki__save", "args.size > 5", "warn", "`has(args.size)`"),
        ("pay_*", "has(args.amout) && args.amout > 5", "warn", 'Did you mean "amount"'),
        ("pay_back", "args.amount == '500'", "warn", "never equals '500'"),
        ("pay_back", "origin.customer == 'human'", "warn", "never 'human'"),
    ],
)
@pytest.mark.parametrize("more", ["", "shadow = true"])
def test_a_mistake_in_a_condition_is_named(tmp_path, tool, when, status, words, more):
    (finding,) = found(tmp_path, rule(when, tool, more))
    assert finding.startswith(f"{status} defaults.rules (item 1)") and words in finding


def test_a_tool_that_is_off_or_a_rule_that_comes_first_lessens_a_flaw(tmp_path):
    (finding,) = found(tmp_path, rule("args.amount > 5", "pay_*"), tools='pay_back = "allow"')
    assert finding.startswith("warn") and "pay_check, if turned on" in finding
    assert found(tmp_path, rule("args.limit == null") + rule("args.limit > 5")) == []


@pytest.mark.parametrize(
    ("expressions", "reader", "words"),
    [
        ('sum = "args.amount"\nper = "[args.customer, user.id]"', "pay_*", None),
        ('sum = "args.limit == null ? 0 : args.limit"', "pay_back", None),
        ('sum = "args.amout"', "pay_back", "fail totals.paid.sum, for pay_back: there is no"),
        ('sum = "args.customer"', "pay_back", "is text, not a number"),
        ('sum = "args.limit"', "pay_back", "warn totals.paid.sum, for pay_back: it breaks"),
        ('per = "user.name"', "pay_back", "no user.name"),
        ('per = "args.speed"', "pay_check", "reads it, for pay_check: there is no args.speed"),
    ],
)
def test_totals_are_tried_on_their_tools_and_their_readers(tmp_path, expressions, reader, words):
    findings = found(tmp_path, total(expressions) + rule("totals.paid > 5", reader))
    assert [words in finding for finding in findings] == ([True] if words else []), findings


def test_an_unread_total_a_shared_name_and_a_missing_target(tmp_path):
    twins = rule("true", more='name = "big"') * 2
    targets = '[tools.override]\nwiki__save.targets = ["pge"]\n"wiki__*".targets = ["to"]\n'
    unread, shared, exact, pattern = found(tmp_path, total("") + twins + targets)
    assert "No rule reads totals.paid" in unread and 'share the name "big"' in shared
    assert exact.startswith("fail") and 'Did you mean "page"' in exact
    assert pattern.startswith("warn") and "has an argument to" in pattern


def test_a_guarded_write_can_run_and_can_ask_whatever_a_shadow_rule_says(tmp_path):
    shadow = rule("true", more="shadow = true")
    definition = defined(tmp_path, "quorum = 2\n" + shadow, tools='"pay_*" = "guarded"')
    permissions = {each.tool.name: each for each in permissions_in(definition, PLACES[0])}
    assert (permissions["pay_back"].may_ask, permissions["pay_check"].may_ask) == (True, False)
    assert not permissions["pay_back"].terms.depends_on_call
    assert "anyone can run pay_back without approval" in str([*risks(definition, PLACES)])
    assert "nobody can approve pay_back." in next(dead_ends(definition, PLACES)).message


@pytest.mark.parametrize(
    ("entry", "statuses"), [("*", ["ok"]), ("past_*", ["warn"]), ("past_actions", [])]
)
def test_it_says_that_no_pattern_turns_a_new_tool_on(tmp_path, entry, statuses):
    definition = defined(tmp_path, "", tools=f'"{entry}" = "auto"')
    assert [finding.status for finding in unnamed_tools(definition)] == statuses
