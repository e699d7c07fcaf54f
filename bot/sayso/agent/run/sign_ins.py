"""A call that waits for someone to connect an account, or to open a page that a server names."""

import re
from typing import Any

from sayso.agent.definition.definition import Definition
from sayso.agent.run.alerts import alert_admins
from sayso.agent.run.waits import open_wait, status_key
from sayso.domain.ids import is_dm
from sayso.domain.notices import Alert, SignInOffer
from sayso.domain.transitions import WaitKind, WaitState
from sayso.store import sign_ins
from sayso.store.tables import Attempt, Call, Origin, Wait
from sayso.store.thread import ThreadState
from sayso_tools.contract import EVERYONE, Tool
from sayso_tools.support.words import in_words
from sayso_tools.waits import NeedsSignIn, NeedsVisit, Pause

CONNECT_PATH = "/connect"

_LONGEST_URL = 2_500
_LONGEST_MESSAGE = 1_000


def why_nobody_can_sign_in(
    thread: ThreadState, definition: Definition, call: Call, pause: Pause
) -> str | None:
    tool = definition.tools.get(call.tool)
    if isinstance(pause, NeedsSignIn) and not (tool and tool.connection):
        return "The tool wants someone to sign in, but it names no connection."
    if isinstance(pause, NeedsSignIn) and tool and thread.run.origin is Origin.TIMED_UNDO:
        who = "The person who asked for it" if tool.is_personal else "An admin"
        return f"{who} has to connect {in_words(tool.connection or '')} again, in my Home tab."
    if isinstance(pause, NeedsVisit) and not thread.run.starter:
        return "The server wants a person to open a page, and no person started this run."
    if isinstance(pause, NeedsVisit) and not _can_be_shown(definition, pause.url):
        return "The server wants a person to open a page, but its address cannot be shown."
    return None


def ask_to_sign_in(
    thread: ThreadState, definition: Definition, call: Call, pause: NeedsSignIn | NeedsVisit
) -> None:
    tool, starter = definition.tools[call.tool], thread.run.starter
    if isinstance(pause, NeedsVisit):
        wait = _open(thread, definition, WaitKind.VISIT, call)
        wait.job_state = pause.state
        says = definition.redactor.text(str(pause))[:_LONGEST_MESSAGE]
        _offer(thread, tool, call, wait, starter, url=pause.url, server_says=says)
        return
    connection, owner = tool.connection or "", starter if tool.is_personal else EVERYONE
    since = sign_ins.connected_at(thread.tx, owner, connection)
    if since and since > thread.get(Attempt, (call.id, call.attempts)).started_at:
        return  # They have connected in the meantime, so it is simply called again.
    wait = _open(thread, definition, WaitKind.SIGN_IN, call)
    wait.account, wait.job_state = sign_ins.account_of(owner, connection), pause.challenge
    # It is no secret: whoever opens it has to sign in with Slack, as the right person.
    url = f"{definition.public_url}{CONNECT_PATH}/{connection}?wait={wait.id}"
    _offer(
        thread, tool, call, wait, starter if tool.is_personal else "", url=url, is_again=bool(since)
    )
    if not tool.is_personal:
        text = (
            f"A request in {{channel}} is waiting for an admin to connect {connection} for "
            "everyone. You can do that in my Home tab."
        )
        alert_admins(
            thread.tx, Alert(text=text, channel=thread.channel, thread_ts=thread.run.thread_ts)
        )


def visited(thread: ThreadState, call: Call) -> Any:
    """The state of the last NeedsVisit that was answered, unless the call has been edited since."""
    waits = thread.waits_of(call) if call.pauses else []
    visits = [
        wait
        for wait in waits
        if (wait.kind, wait.state) == (WaitKind.VISIT, WaitState.ANSWERED)
        and wait.revision == call.revision
    ]
    return max(visits, key=lambda wait: wait.opened_at).job_state if visits else None


def _open(thread: ThreadState, definition: Definition, kind: WaitKind, call: Call) -> Wait:
    timeout = definition.settings.channel(thread.channel).approval_timeout
    return open_wait(thread, kind, call, timeout=timeout)


def _offer(
    thread: ThreadState,
    tool: Tool,
    call: Call,
    wait: Wait,
    person: str,
    *,
    url: str,
    server_says: str | None = None,
    is_again: bool = False,
) -> None:
    """If the private copy cannot be delivered, the wait is called off."""
    thread_ts = thread.run.thread_ts
    offer = SignInOffer(
        wait_id=wait.id,
        line=call.line,
        service=in_words(tool.connection or tool.name.partition("__")[0]),
        person=person,
        channel=thread.channel,
        thread_ts=thread_ts,
        url=url,
        server_says=server_says,
        is_again=is_again,
    )
    public = offer.model_copy(update={"url": "", "server_says": server_says and ""})
    if is_dm(thread.channel) and person:
        thread.outbox.send(offer, thread_ts, wait.id)
        return
    if person:
        thread.outbox.send(offer, None, wait.id, channel=person)
    thread.outbox.send(public, thread_ts, status_key(wait))


def _can_be_shown(definition: Definition, url: str) -> bool:
    is_plain = re.fullmatch(r"https?://[!-~]+", url) and not re.search(r"[<>|]", url)
    return bool(is_plain) and len(url) <= _LONGEST_URL and definition.redactor.text(url) == url
