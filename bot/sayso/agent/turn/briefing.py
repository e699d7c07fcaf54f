"""What a colleague in the thread would know. It comes in messages, so the prefix stays the same."""

from sayso.agent.definition.prompt import quoted_name
from sayso.domain.directory import ChatPlace
from sayso.domain.transitions import RAN
from sayso.settings import Conduct
from sayso.store.tables import Origin, Run, TranscriptMessage
from sayso.store.thread import ThreadState

_WHERE, _FOR_WHOM = "[You are in ", "[Tools act for "
_READERS = {
    "public": "the public channel {}. Anyone in the workspace can read this thread.",
    "private": "the private channel {}. All its members can read this thread.",
    "group": "a group DM. Only its members can read this thread.",
    "dm": "a DM. Only this person can read it.",
    "unknown": "a channel that could not be looked up. Assume that anyone can read this thread.",
}
_WARN_AT = (3, 1)


def circumstances(thread: ThreadState, place: ChatPlace) -> list[str]:
    """Where it is, and whom tools act for, unless that is what it was last told."""
    texts = [b.get("text", "") for m in thread.transcript() if m.role == "user" for b in m.content]

    def last_told(lead: str) -> str | None:
        return next((text for text in reversed(texts) if text.startswith(lead)), None)

    lines = {_WHERE: _where(place), _FOR_WHOM: _for_whom(thread.run)}
    if place.kind == "unknown" and last_told(_WHERE):
        del lines[_WHERE]
    return [line for lead, line in lines.items() if line != last_told(lead)]


def _where(place: ChatPlace) -> str:
    shared = " That includes people from other organisations." if place.is_shared else ""
    return f"{_WHERE}{_READERS[place.kind].format(quoted_name(f'#{place.name}'))}{shared}]"


def _for_whom(run: Run) -> str:
    whom = f"{run.starter}, who started this run" if run.starter else "no person"
    how = {
        Origin.PERSON: "",
        Origin.SCHEDULE: " It runs on a schedule, so nobody may be watching.",
        Origin.APP: " An app's post started this run, so every change needs approval.",
    }
    return f"{_FOR_WHOM}{whom}.{how[run.origin]}]"


def is_briefing(message: TranscriptMessage) -> bool:
    return all(block.get("text", "").startswith((_WHERE, _FOR_WHOM)) for block in message.content)


def grants_used(thread: ThreadState) -> list[str]:
    """A signature is told when it is given."""
    return [
        f"[Your {call.tool} call had a standing approval from {call.granted_by}.]"
        for call in thread.batch()
        if call.granted_by and call.state in RAN
    ]


def warn_of_turn_cap(thread: ThreadState, conduct: Conduct) -> None:
    run = thread.run
    if (
        not run.turns_since_input
        or (left := conduct.max_turns - run.turns_since_input) not in _WARN_AT
    ):
        return
    note = (
        f"[You have {left} replies left, this one included. Make independent calls together.]"
        if left > 1
        else "[This is your last reply. Give your answer if the work is finished. If not, go on, "
        "and say with `tell` what is left: people can press Continue.]"
    )
    thread.inbox.note(f"turns:{run.id}:{run.turns}", note)
