"""A result from someone's own account, which the channel sees only once they have shared it.

Its call is under way meanwhile, as a job is, so people can talk and the run can finish.
"""

from datetime import timedelta

from pydantic import TypeAdapter

from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Outcome
from sayso.agent.run.outcomes import send_private_part
from sayso.agent.run.settle import deciders
from sayso.agent.run.undoable import note_ending
from sayso.agent.run.waits import open_wait, status_key
from sayso.domain.ids import is_dm
from sayso.domain.notices import ResultToShare, SharedFile
from sayso.domain.transitions import CallState, WaitKind, move
from sayso.store import blobs
from sayso.store.tables import Call, LaneKind, Run, Wait
from sayso.store.thread import ThreadState
from sayso_tools.support.words import in_words

_OUTCOME = TypeAdapter(Outcome)
_SHOWN = 2_500
_KEPT_BACK = "It ran, but its result is from a personal account, and "


def take_or_hold(
    thread: ThreadState, definition: Definition, call: Call, outcome: Outcome
) -> Outcome | None:
    """What the thread may have of an outcome. None if that is for its owner to say."""
    outcome = send_private_part(thread, call, outcome)
    if not _is_for_its_owner_first(thread, definition, call, outcome):
        return outcome
    if call.is_row:  # Nobody would go through thousands of them.
        return _kept_back(outcome, "rows do not show those here")
    _hold(thread, definition, call, outcome)
    return None


def _is_for_its_owner_first(
    thread: ThreadState, definition: Definition, call: Call, outcome: Outcome
) -> bool:
    are_shared = definition.settings.channel(thread.channel).share_personal_results
    is_open = is_dm(thread.channel) or are_shared or call.undoes
    is_theirs = outcome.state is CallState.SUCCEEDED and not outcome.is_public
    return call.is_personal and is_theirs and not is_open


def _hold(thread: ThreadState, definition: Definition, call: Call, outcome: Outcome) -> None:
    if call.state is CallState.RUNNING:
        call.state = move(call.state, CallState.UNDER_WAY)
    note_ending(thread, call, deciders(thread, call), outcome.for_undo, has_acted=True)
    timeout = definition.settings.channel(thread.channel).approval_timeout
    is_unwanted = any(job.is_unwanted for job in thread.open_waits(call))
    wait = open_wait(thread, WaitKind.RELEASE, call)
    wait.run_id, wait.is_unwanted = call.run_id, is_unwanted
    wait.ends_at = thread.now + timedelta(seconds=timeout)
    wait.job_state = _OUTCOME.dump_python(outcome, mode="json")
    thread.wake(LaneKind.JOBS)
    owner, thread_ts = thread.get(Run, call.run_id).starter, thread.run_of(call).thread_ts
    tool = definition.tools.get(call.tool)
    status = ResultToShare(
        wait_id=wait.id,
        line=call.line,
        service=in_words((tool and tool.connection) or call.tool),
        owner=owner,
        channel=thread.channel,
        thread_ts=thread_ts,
    )
    whole = {"text": outcome.text[:_SHOWN], "files": _files_of(thread, outcome)}
    thread.outbox.send(status.model_copy(update=whole), None, wait.id, channel=owner)
    thread.outbox.send(status, thread_ts, status_key(wait))


def released(thread: ThreadState, wait: Wait, why_not: str | None = None) -> Outcome:
    """The outcome that the thread is to have. The owner's message no longer holds it."""
    thread.outbox.amend(wait.id, text="", files=[])
    outcome = _OUTCOME.validate_python(wait.job_state)
    return outcome if why_not is None else _kept_back(outcome, why_not)


def _kept_back(outcome: Outcome, why: str) -> Outcome:
    text = f"{_KEPT_BACK}{why}. Do not ask for it again."
    return Outcome(outcome.state, text, for_undo=outcome.for_undo)


def was_kept_back(call: Call) -> bool:
    return call.state is CallState.SUCCEEDED and call.result.startswith(_KEPT_BACK)


def _files_of(thread: ThreadState, outcome: Outcome) -> list[SharedFile]:
    """All that they would be sharing, beyond what fits in the message."""
    saved = outcome.saved
    named = [(each.blob, "result.txt") for each in saved.datasets]
    named += [
        (each["source"]["blob"], f"result.{each['source']['media_type'].partition('/')[2]}")
        for each in saved.media
    ]
    if len(outcome.text) > _SHOWN:
        named.append((blobs.put(thread.tx, thread.id, outcome.text.encode()), "result.txt"))
    files = [SharedFile(blob=blob, name=name, title="For you alone") for blob, name in named]
    return [*files, *filter(None, [saved.share])]
