"""What a card says of why it asks, and of where its values came from."""

import re
from collections.abc import Mapping

from sayso.agent.approval.passages import passages_behind
from sayso.agent.definition.definition import Definition
from sayso.authority.modes import Gate, gate
from sayso.authority.origins import Passage, Trust, is_vouched, source_of, telling_values
from sayso.authority.terms import Terms
from sayso.authority.totals import EXACT, Tally
from sayso.domain.grounds import OriginMark
from sayso.settings import Mode
from sayso.store.tables import Call, Origin
from sayso.store.thread import ThreadState
from sayso_tools.contract import with_defaults
from sayso_tools.support.durations import duration_in_words
from sayso_tools.support.words import in_words

_MARKED = 8
_EXPOSED = "I have read text from outside this request"
_GUARDS = {
    "destructive": "It can't be undone, so it needs approval here.",
    "no_target": f"{_EXPOSED}, so this needs approval.",
    "unvouched": f"{_EXPOSED}, and a value marked above is not the requester's.",
}
_WHOSE = {"user.id": "for this person", "channel.id": "in this channel"}


def why_it_asks(thread: ThreadState, call: Call, terms: Terms) -> str:
    setting = terms.setting
    if any(panel.is_owner for panel in terms.approvers.panels):
        return "Others have had a hand in this, so the account's owner has to agree."
    if terms.guard and not thread.row.client:
        return _GUARDS[terms.guard]
    if gate(setting.mode, call.risk or "", must_ask=False) is not Gate.ASK:
        return "This kind of request always needs approval."
    if setting.source == "ceiling":
        return "This always needs approval, in any channel."
    if setting.entry is None and thread.run.origin is Origin.APP and setting.mode is Mode.AUTO:
        return "An app's post started this, so any change needs approval."
    if setting.entry is None:
        has_own_words = terms.match and terms.match.rule.reason
        return "" if has_own_words else "A rule here says that requests like this need approval."
    if setting.mode is Mode.ASK:
        return f"Each use of this {'action' if thread.row.client else 'tool'} needs approval here."
    return "It changes something, so it needs approval here."


def totals_in_words(terms: Terms, line: str, labels: Mapping[str, str]) -> list[str]:
    """As in "$620 for this customer in 24 hours"."""
    if (match := terms.match) is None:
        return []
    # The config names no currency. With one sum to speak of, any that is in sight is its own.
    is_only_sum = sum(bool(tally.total.sum) for tally in match.tallies) == 1
    sign = re.search(r"[$€£¥](?=\d)", match.rule.reason or line) if is_only_sum else None
    return [_in_words(tally, sign[0] if sign else "", labels) for tally in match.tallies]


def _in_words(tally: Tally, sign: str, labels: Mapping[str, str]) -> str:
    total, value = tally.total, tally.value
    number = f"{value.normalize(EXACT):,f}"
    if not total.sum:
        amount = f"{number} {'call' if value == 1 else 'calls'}"
    elif sign:
        amount = sign + (f"{value:,.2f}" if len(number.partition(".")[2]) == 1 else number)
    else:
        amount = f"{in_words(tally.name)}: {number}"
    per = (total.per or "").strip()
    whose = _WHOSE.get(per, "")
    if argument := re.fullmatch(r"args\.(\w+)", per):
        label = labels.get(argument[1]) or in_words(argument[1])
        whose = f"for this {label.lower().removesuffix(' id')}"
    return " ".join(filter(None, [amount, whose, f"in {duration_in_words(total.window)}"]))


def origins_of(
    thread: ThreadState, definition: Definition, call: Call
) -> tuple[list[OriginMark], int]:
    """The marks for a card, the unvouched first, and how many more are left out."""
    if (tool := definition.tools.get(call.tool)) is None or tool.client:
        return [], 0
    arguments = tool.for_rules(with_defaults(tool, thread.revision(call).arguments))
    if not (values := [*telling_values(arguments, tool.targets)]):
        return [], 0
    passages = passages_behind(thread.tx, definition, call)
    values.sort(key=lambda each: is_vouched(each[1], passages))
    parameters = tool.schema.get("properties", {})
    marks = [
        _mark(
            name,
            value,
            source_of(value, passages),
            _is_default(arguments[name], parameters.get(name)),
        )
        for name, value in values[:_MARKED]
    ]
    return marks, len(values) - len(marks)


def _is_default(value: object, schema: object) -> bool:
    return isinstance(schema, dict) and value == schema.get("default")


def _mark(argument: str, value: str, passage: Passage | None, is_default: bool) -> OriginMark:
    if passage is None:
        nobodys = "default" if is_default else "model"
        return OriginMark(argument=argument, value=value[:300], source=nobodys)
    vouches, source = passage.trust is Trust.VOUCHES, str(passage.source)
    if source == "message" and not vouches:
        source = "earlier" if passage.trust is Trust.TRUSTED else "others"
    return OriginMark(
        argument=argument, value=value[:300], source=source, tool=passage.tool, is_vouched=vouches
    )
