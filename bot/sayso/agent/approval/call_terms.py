"""A call's terms and signatures, from the record and the settings as they are now."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial

from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.approval.passages import passages_behind
from sayso.agent.definition.definition import Definition
from sayso.agent.run.asks import askers, first_asked_at
from sayso.agent.run.edits import repeats
from sayso.authority.cases import Case, Requester
from sayso.authority.modes import Gate, Setting
from sayso.authority.rules import rules_for, totals_for
from sayso.authority.signing import Signature
from sayso.authority.terms import Terms, ceilings_for
from sayso.domain.directory import Person
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.transitions import CallState, WaitState
from sayso.settings import Mode, Settings
from sayso.store import ledger
from sayso.store.tables import Call, Origin, Wait
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments, with_defaults

FactsByQuery = Mapping[FactQuery, Facts]


_LOOK_BACK = 1_000
_STILL_THERE = 300  # For how many seconds someone who has just asked is taken to be.


def fact_query_for(
    thread: ThreadState, settings: Settings, call: Call, clicker: str | None = None
) -> FactQuery:
    """`clicker` is the person who is deciding on its card, if anyone is."""
    channel_settings = settings.channel(thread.channel, thread.changes)
    rules = [rule for _, rule in rules_for(channel_settings, call.tool, shadows=True)]
    totals = totals_for(channel_settings, call.tool).values()
    approvers, functions = (
        [*channel_settings.approvers, *channel_settings.escalate_to],
        [channel_settings.approvers_from],
    )
    approvers += [member for members in channel_settings.require for member in members]
    for table in [*rules, *ceilings_for(channel_settings, call.tool).values()]:
        approvers += [*(table.approvers or ()), *(m for ms in table.require or () for m in ms)]
        functions.append(table.approvers_from)
    users = [
        *(channel_settings.users or ()),
        *(member for rule in rules for member in rule.users or ()),
    ]
    card = thread.card_of(call)
    signers = tuple(each.user for each in signatures(thread, card)) if card else ()
    query = FactQuery(
        call_id=call.id,
        revision=call.revision,
        channel=thread.channel,
        tool=call.tool,
        askers=tuple(dict.fromkeys([thread.run.starter, *askers(thread, call)])),
        requesters=tuple(call.requesters),
        signers=signers,
        user_groups=_groups(users),
        approver_groups=_groups(approvers),
        functions=frozenset(filter(None, functions)),
        has_conditions=any(rule.when for rule in rules)
        or any("user" in f"{total.sum} {total.per}" for total in totals),
        may_have_left=frozenset(),
        arguments=thread.revision(call).arguments,
    )
    # They were looked up for the click that this very transaction is taking in.
    is_just_signed = card and any(each.at == thread.now for each in thread.responses(card))
    if is_just_signed and not query.needs_look_up:
        return query
    people = {*signers, *call.requesters} - {clicker or ""}
    if clicker or signers or _is_long_since_asked(thread, call):
        return replace(query, may_have_left=frozenset(people))
    return query


def _is_long_since_asked(thread: ThreadState, call: Call) -> bool:
    run = thread.run
    is_old = thread.now.timestamp() - first_asked_at(run) > _STILL_THERE
    return run.origin is Origin.SCHEDULE or is_old or len(call.requesters) > 1


def _groups(members: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(is_group, members))


def facts_for(query: FactQuery, known: FactsByQuery) -> Facts | None:
    """None if they have yet to be looked up."""
    if query.needs_look_up:
        return known.get(query)
    return Facts(
        [Requester(Person(user, "Someone who asked for this")) for user in query.requesters]
    )


def terms_of(
    thread: ThreadState,
    definition: Definition,
    call: Call,
    facts: Facts,
    arguments: Arguments | None = None,
) -> Terms:
    """With `arguments`, the terms that it would have after an edit."""
    if facts.requesters is None:
        return Terms(Gate.REFUSE, Setting(Mode.OFF), refusal="A requester could not be looked up.")
    revision = thread.revision(call)
    arguments = revision.arguments if arguments is None else arguments
    case = Case(
        channel=thread.channel,
        arguments=with_defaults(definition.tools.get(call.tool), arguments),
        starter=thread.run.starter,
        requesters=facts.requesters,
        earlier_requesters=frozenset(thread.earlier_requesters()),
        named=facts.named,
        must_ask=bool(
            revision.confirmation
            or call.doubt
            or unknown_attempt(thread, call)
            or follows_error(thread, call, arguments)
        ),
        escalated=call.escalated,
        origin=thread.run.origin,
        ledger=partial(_counted, thread, call),
        read_passages=partial(passages_behind, thread.tx, definition, call),
    )
    return definition.terms(thread.channel, call.tool, thread.changes, case)


def _counted(thread: ThreadState, call: Call, key: str, window: float) -> Decimal:
    since = thread.now - timedelta(seconds=window)
    return ledger.sum_since(thread.tx, key, since, but=call.id if call.attempts else None)


def unknown_attempt(thread: ThreadState, call: Call) -> Call | None:
    """An earlier call of the tool that this one may repeat.

    Only "It didn't" clears one. After "It happened", a retry in other words is a repeat too.
    """
    unknown = thread.calls([CallState.UNKNOWN]) if call.is_write else []
    attempts = (each for each in unknown if each.tool == call.tool and each.happened is not False)
    return next(attempts, None)


def follows_error(thread: ThreadState, call: Call, arguments: Arguments) -> bool:
    """Whether the same write has met an error that may hide an effect, and not succeeded since.

    With other arguments it is taken for a correction, which is the usual answer to an error.
    """
    failed = thread.calls([CallState.FAILED]) if call.is_write else []
    if not any(repeats(thread, call, each, arguments) for each in failed):
        return False
    for event in reversed(thread.past_events(EventKind.CALL_SETTLED, _LOOK_BACK)):
        has_succeeded = event.data.get("outcome") == CallState.SUCCEEDED
        is_telling = event.tool == call.tool and (has_succeeded or event.data.get("may_have_acted"))
        if is_telling and repeats(thread, call, thread.get(Call, event.call_id), arguments):
            return not has_succeeded
    return False


def signatures(thread: ThreadState, card: Wait) -> list[Signature]:
    return [
        Signature(response.user, response.groups)
        for response in thread.responses(card)
        if response.choice is WaitState.APPROVED
    ]
