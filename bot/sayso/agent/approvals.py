"""A call's approvers and signatures, from the record and the settings as they are now."""

from sayso.authority.signing import Panel, Signature
from sayso.settings import Settings
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState
from sayso.transitions import WaitState


def panel_for(thread: ThreadState, settings: Settings, call: Call) -> Panel:
    here = settings.channel(thread.channel)
    # An earlier run's requesters are barred too, or one could ask and have another say "go on".
    barred = [] if here.self_approval else [*call.requesters, *thread.earlier_requesters()]
    return Panel(here.approvers or (thread.run.starter,), here.quorum, frozenset(barred))


def signatures(thread: ThreadState, card: Wait) -> list[Signature]:
    return [
        Signature(response.user, response.groups)
        for response in thread.responses(card)
        if response.choice is WaitState.APPROVED
    ]
