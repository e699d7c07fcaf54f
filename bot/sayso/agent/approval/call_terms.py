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
from sayso.authority.rows import terms_of_card
from sayso.authority.rules import rules_for, totals_for
from sayso.authority.signing import Signature
from sayso.authority.terms import Terms, ceilings_for
from sayso.domain.directory import Person
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.surveys import Survey
from sayso.domain.transitions import CallState, WaitState
from sayso.settings import Changes, ChannelSettings, Mode, Settings
from sayso.store import ledger
from sayso.store.tables import Bulk, Call, Origin, Revision, Run, Wait
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments, with_defaults

FactsByQuery = Mapping[FactQuery, Facts]


_LOOK_BACK = 1_000
_CHECK_PEOPLE_EVERY = timedelta(seconds=30)
_STILL_THERE = 300  # For how many seconds someone who has just asked is taken to be.


def fact_query(
    channel_settings: ChannelSettings, tool: str, case: Case, asked_by: Iterable[str]
) -> FactQuery:
    """What has to be looked up for a call, whether it is a real one or not."""
    rules = [rule for _, rule in rules_for(channel_settings, tool, shadows=True)]
    totals = totals_for(channel_settings, tool).values()
    approvers, functions = (
        [*channel_settings.approvers, *channel_settings.escalate_to],
        [channel_settings.approvers_from],
    )
    approvers += [member for members in channel_settings.require for member in members]
    for table in [*rules, *ceilings_for(channel_settings, tool).values()]:
        approvers += [*(table.approvers or ()), *(m for ms in table.require or () for m in ms)]
        functions.append(table.approvers_from)
    return FactQuery(
        call_id="",
        revision=0,
        channel=case.channel,
        tool=tool,
        askers=tuple(dict.fromkeys([case.starter, *asked_by])),
        requesters=tuple(each.person.id for each in case.requesters),
        signers=(),
        user_groups=_groups(users_named(channel_settings, tool)),
        approver_groups=_groups(approvers),
        functions=frozenset(filter(None, functions)),
        has_conditions=any(rule.when for rule in rules)
        or any("user" in f"{total.sum} {total.per}" for total in totals),
        may_have_left=frozenset(),
        arguments={**case.arguments},
    )


def users_named(channel_settings: ChannelSettings, tool: str) -> list[str]:
    """The people and groups in every `users` that bears on the tool."""
    rules = rules_for(channel_settings, tool, shadows=True)
    lists = [channel_settings.users, *(rule.users for _, rule in rules)]
    return [member for members in lists for member in members or ()]


def fact_query_for(
    thread: ThreadState, settings: Settings, call: Call, clicker: str | None = None
) -> FactQuery:
    """`clicker` is the person who is deciding on its card, if anyone is."""
    if thread.run.origin is Origin.TIMED_UNDO:  # Nobody is looked up, so Slack cannot delay it.
        return FactQuery(call.id, call.revision, thread.channel, call.tool)
    channel_settings = settings.channel(thread.channel, thread.changes)
    case = case_of(thread.channel, thread.run, call, thread.revision(call))
    card = thread.card_of(call)
    signers = tuple(each.user for each in signatures(thread, card)) if card else ()
    query = replace(
        fact_query(channel_settings, call.tool, case, askers(thread, call)),
        call_id=call.id,
        revision=call.revision,
        signers=signers,
    )
    if survey := survey_of(thread, call):
        named = _groups(member for group in survey.groups for member in group.members)
        query = replace(query, approver_groups=query.approver_groups | named)
    if (call.is_row and not card) or (
        call.is_bulk and not clicker and _was_just_checked(thread, call)
    ):
        return query  # Or else each row would cost look-ups in Slack.
    # They were looked up for the click that this very transaction is taking in.
    is_just_signed = card and any(each.at == thread.now for each in thread.responses(card))
    if is_just_signed and not query.needs_look_up:
        return query
    people = {*signers, *call.requesters} - {clicker or ""}
    if clicker or signers or _is_long_since_asked(thread, call):
        return replace(query, may_have_left=frozenset(people))
    return query


def survey_of(thread: ThreadState, call: Call) -> Survey | None:
    stored = thread.get(Bulk, call.id).survey if call.is_bulk else None
    return Survey.model_validate(stored) if stored else None


def _was_just_checked(thread: ThreadState, call: Call) -> bool:
    checked_at = thread.get(Bulk, call.id).people_checked_at
    return checked_at is not None and thread.now - checked_at < _CHECK_PEOPLE_EVERY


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


def case_of(channel: str, run: Run, call: Call, revision: Revision) -> Case:
    """As far as its own rows tell. Its requesters are known only by their ids."""
    return Case(
        channel=channel,
        arguments=revision.arguments,
        starter=run.starter,
        requesters=[Requester(Person(user, user)) for user in call.requesters],
        must_ask=bool(revision.confirmation or call.doubt),
        escalated=call.escalated,
        origin=run.origin,
        is_undo=call.undoes is not None,
    )


def terms_given(
    definition: Definition, tool: str, changes: Changes | None, case: Case, facts: Facts
) -> Terms:
    if facts.requesters is None:
        return Terms(Gate.REFUSE, Setting(Mode.OFF), refusal="A requester could not be looked up.")
    arguments = with_defaults(definition.tools.get(tool), {**case.arguments})
    case = replace(case, arguments=arguments, requesters=facts.requesters, named=facts.named)
    return definition.terms(case.channel, tool, changes, case)


def terms_of(
    thread: ThreadState,
    definition: Definition,
    call: Call,
    facts: Facts,
    arguments: Arguments | None = None,
) -> Terms:
    """With `arguments`, the terms that it would have after an edit."""
    revision = thread.revision(call)
    arguments = revision.arguments if arguments is None else arguments
    case = case_of(thread.channel, thread.run, call, revision)
    case = replace(
        case,
        arguments=arguments,
        earlier_requesters=frozenset(thread.earlier_requesters()),
        must_ask=bool(
            case.must_ask or unknown_attempt(thread, call) or follows_error(thread, call, arguments)
        ),
        read_steerers=thread.steerers,
        ledger=partial(_counted, thread, call),
        read_passages=partial(passages_behind, thread.tx, definition, call),
    )
    if thread.run.origin is Origin.UNDO:
        original = thread.get(Call, call.undoes)
        case = replace(
            case,
            origin=thread.get(Run, original.run_id).origin,
            earlier_requesters=case.earlier_requesters.union(original.requesters),
            ledger=partial(_counted, thread, original),
        )
    terms = terms_given(definition, call.tool, thread.changes, case, facts)
    takes_rows = (tool := definition.tools.get(call.tool)) and tool.takes_rows
    return terms_of_card(terms, survey_of(thread, call)) if takes_rows else terms


def _counted(thread: ThreadState, call: Call, key: str, window: float) -> Decimal:
    since = thread.now - timedelta(seconds=window)
    return ledger.sum_since(thread.tx, key, since, but=call.id if call.attempts else None)


def _may_repeat(call: Call) -> bool:
    """A row was compared with earlier calls in its survey, and waits after an unknown outcome."""
    return call.is_write and not call.is_row


def unknown_attempt(thread: ThreadState, call: Call) -> Call | None:
    """An earlier call of the tool that this one may repeat.

    Only "It didn't" clears one. After "It happened", a retry in other words is a repeat too.
    """
    unknown = thread.calls([CallState.UNKNOWN]) if _may_repeat(call) else []
    attempts = (each for each in unknown if each.tool == call.tool and each.happened is not False)
    return next(attempts, None) or same_job(thread, call)


def same_job(thread: ThreadState, call: Call) -> Call | None:
    under_way = thread.calls([CallState.UNDER_WAY]) if call.is_write else []
    return next((each for each in under_way if repeats(thread, call, each)), None)


def follows_error(thread: ThreadState, call: Call, arguments: Arguments) -> bool:
    """Whether the same write has met an error that may hide an effect, and not succeeded since.

    With other arguments it is taken for a correction, which is the usual answer to an error.
    """
    failed = thread.calls([CallState.FAILED]) if _may_repeat(call) else []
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
