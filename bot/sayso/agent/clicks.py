"""What a click does. Every click changes a message or gets a private reply."""

from sayso.agent import runs
from sayso.agent.approvals import panel_for, signatures
from sayso.agent.outcomes import settle
from sayso.agent.prompt import name, quote
from sayso.agent.reception import Reception
from sayso.agent.waits import close_wait
from sayso.authority.signing import Panel
from sayso.inputs import Choice, Continue, Decision, Stop
from sayso.store.tables import Call, InboxState, Run, Wait
from sayso.transitions import CallState, WaitKind, WaitState

_TOO_LATE = {
    WaitState.APPROVED: "{people} has already approved this.",
    WaitState.DENIED: "{people} has already denied this.",
    WaitState.ANSWERED: "{people} has already answered this.",
    WaitState.WITHDRAWN: "This was withdrawn, so your click did nothing.",
    WaitState.EXPIRED: "This has expired, so your click did nothing.",
    WaitState.UNDELIVERED: "This was given up as undelivered, so your click did nothing.",
}
_OUT_OF_DATE = "That button is out of date, so your click did nothing."


def take_click(at: Reception, click: Decision | Choice | Continue | Stop) -> None:
    if isinstance(click, Stop):
        at.stop()
        return
    wait = at.thread.get(Wait, click.wait_id)
    if wait.state is not WaitState.OPEN:
        at.refuse(_TOO_LATE[wait.state], *filter(None, [wait.decided_by]))
    elif at.admit():
        match click, wait.kind:
            case Decision() as decision, WaitKind.APPROVAL if decision.revision == wait.revision:
                _decide(at, wait, decision.approve)
            case Choice() as choice, WaitKind.QUESTION:
                _choose(at, wait, choice.option)
            case Continue(), WaitKind.CONTINUE:
                _continue(at, wait)
            case _:
                at.refuse(_OUT_OF_DATE)


def _decide(at: Reception, card: Wait, approve: bool) -> None:
    thread, who = at.thread, name(at.sender.shown)
    call = thread.get(Call, card.call_id)
    panel = panel_for(thread, at.settings, call)
    if not _may_decide(at, panel) or (approve and not _sign(at, card, panel)):
        return
    close_wait(thread, card, WaitState.APPROVED if approve else WaitState.DENIED, by=at.sender.id)
    runs.take_input(thread)
    # The model was told that a held call is waiting, so it has to hear of the change. The reply in
    # progress may be proposing that very call: a denial overtakes it, and an approval lets it run.
    if call.state is CallState.HELD and approve:
        note = f"[{who} approved the held {call.tool} call. It runs if you propose it again.]"
        at.pass_on(InboxState.OVERHEARD, note)
    elif call.state is CallState.HELD:
        at.pass_on(InboxState.HEARD, f"[{who} denied the held {call.tool} call.]")
    if not approve:
        settle(thread, call, CallState.DENIED, f"{who} pressed Deny.")


def _may_decide(at: Reception, panel: Panel) -> bool:
    signature = at.sender.signature
    if panel.admits(signature):
        return True
    if panel.includes(signature):
        at.refuse("You took part in this request, so someone else has to decide on it.")
    elif at.sender.groups is None:
        at.refuse("I couldn't check whether you are an approver. Please try again.")
    else:
        at.refuse("Only {people} can decide on this.", *panel.members)
    return False


def _sign(at: Reception, card: Wait, panel: Panel) -> bool:
    """Add the sender's signature, and say whether the card now has enough."""
    thread, mine = at.thread, at.sender.signature
    is_repeat = any(each.user == mine.user for each in signatures(thread, card))
    thread.respond(card, mine.user, WaitState.APPROVED, mine.groups)
    signed = [each for each in signatures(thread, card) if panel.admits(each)]
    thread.amend(card.id, signers=[each.user for each in signed])
    if panel.is_met_by(signed):
        return True
    if is_repeat:
        at.refuse("You have already approved this. It needs someone else as well.")
    else:
        thread.record("signed", actor=mine.user)
    return False


def _choose(at: Reception, question: Wait, option: int) -> None:
    thread = at.thread
    options = thread.revision(thread.get(Call, question.call_id)).arguments["options"] or []
    if option not in range(len(options)):
        at.refuse(_OUT_OF_DATE)
        return
    chosen = options[option]
    at.answer(question, quote(at.sender.shown, "to you", thread.now, chosen), shown=chosen)


def _continue(at: Reception, offer: Wait) -> None:
    thread = at.thread
    ended = thread.get(Run, offer.run_id)
    if not at.may_steer(ended):
        return
    close_wait(thread, offer, WaitState.ANSWERED, by=at.sender.id)
    # The starter stays, so that pressing Continue is no way to become the approver.
    runs.start(thread, ended.starter, ended.request, ended.thread_ts, at.item.sent_at)
    thread.run.requesters = ended.requesters
    runs.take_input(thread, requester=at.sender.id)
    note = f"[{name(at.sender.shown)} pressed Continue. Go on with the request.]"
    at.pass_on(InboxState.HEARD, note)
