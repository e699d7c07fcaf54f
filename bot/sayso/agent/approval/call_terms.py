"""A call's terms and signatures, from the record and the settings as they are now."""

from collections.abc import Iterable, Mapping

from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.definition.definition import Definition
from sayso.authority.modes import Gate, Setting
from sayso.authority.signing import Signature
from sayso.authority.terms import Case, Requester, Terms, ceilings_for, rules_for
from sayso.domain.directory import Person
from sayso.domain.ids import is_group
from sayso.domain.transitions import CallState, WaitState
from sayso.settings import Mode, Settings
from sayso.store.tables import Call, Origin, Wait
from sayso.store.thread import ThreadState

FactsByQuery = Mapping[FactQuery, Facts]


def fact_query_for(thread: ThreadState, settings: Settings, call: Call) -> FactQuery:
    channel_settings = settings.channel(thread.channel, thread.changes)
    rules = [rule for _, rule in rules_for(channel_settings, call.tool)]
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
    return FactQuery(
        call_id=call.id,
        revision=call.revision,
        channel=thread.channel,
        tool=call.tool,
        starter=thread.run.starter,
        requesters=tuple(call.requesters),
        user_groups=_groups(users),
        approver_groups=_groups(approvers),
        functions=frozenset(filter(None, functions)),
        has_conditions=any(rule.when for rule in rules),
        is_scheduled=thread.run.origin is Origin.SCHEDULE,
        arguments=thread.revision(call).arguments,
    )


def _groups(members: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(is_group, members))


def terms_of(thread: ThreadState, definition: Definition, call: Call, known: FactsByQuery) -> Terms:
    query = fact_query_for(thread, definition.settings, call)
    facts: Facts | None = known.get(query)
    if not query.needs_look_up:
        facts = Facts([Requester(Person(user, user)) for user in call.requesters], {})
    if facts is None or facts.requesters is None:
        return Terms(Gate.REFUSE, Setting(Mode.OFF), refusal="A requester could not be looked up.")
    case = Case(
        channel=thread.channel,
        arguments=query.arguments,
        starter=query.starter,
        requesters=facts.requesters,
        earlier_requesters=frozenset(thread.earlier_requesters()),
        named=facts.named,
        must_ask=bool(
            thread.revision(call).confirmation or call.doubt or unknown_attempt(thread, call)
        ),
        escalated=call.escalated,
        origin=thread.run.origin,
    )
    return definition.terms(thread.channel, call.tool, thread.changes, case)


def unknown_attempt(thread: ThreadState, call: Call) -> Call | None:
    unknown = thread.calls([CallState.UNKNOWN]) if call.is_write else []
    return next((earlier for earlier in unknown if earlier.tool == call.tool), None)


def signatures(thread: ThreadState, card: Wait) -> list[Signature]:
    return [
        Signature(response.user, response.groups)
        for response in thread.responses(card)
        if response.choice is WaitState.APPROVED
    ]
