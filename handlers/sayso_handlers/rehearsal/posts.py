"""What Sayso sends to Slack, and what it reads back."""

from collections.abc import AsyncIterator
from dataclasses import replace

from sayso.domain.directory import LookupFailed
from sayso.domain.notices import Remark, Seen, Status
from sayso.domain.transitions import RunStatus
from sayso_handlers.rehearsal.observations import REPORT_IT, Observation
from sayso_handlers.rehearsal.samples import FILE, FILE_CONTENT, ROOT, samples
from sayso_handlers.rehearsal.thread import RehearsalThread
from sayso_handlers.slack.client.api import SlackFailure
from sayso_handlers.slack.client.downloads import download
from sayso_handlers.slack.outbound.duplicates import Posted
from sayso_handlers.slack.views.mishaps import CLOSED
from sayso_tools.support.words import spoken

_NO_STATUS = (
    "Sayso works without it, and shows its own Stop button. Slack's status needs the agent feature "
    "that `sayso manifest` declares, and may need a paid plan."
)


async def open_thread(thread: RehearsalThread) -> Observation:
    sent = await thread.send(ROOT)
    thread.root = next(iter(sent.delivery.messages), None)
    return sent.trouble("thread", "post") or Observation("ok", "thread", "Posted in the channel")


async def check_messages(thread: RehearsalThread) -> AsyncIterator[Observation]:
    pairs, sound = samples(thread.me.user_id, thread.channel, thread.root or ""), 0
    for first, second in pairs:
        kind, posted = spoken(first.kind), await thread.send(first)
        troubles = [posted.trouble("messages", f"post the {kind}")]
        last = posted if posted.problem else await thread.edit(posted, second)
        if last is not posted:
            troubles.append(last.trouble("messages", f"edit the {kind}"))
        for trouble in filter(None, troubles):
            yield trouble
        sound += not any(troubles)
        if last.is_passing or last.problem in CLOSED:
            yield Observation("skip", "messages", "The other kinds would fare no better")
            return
    if sound:
        yield Observation("ok", "messages", f"Posted and edited {sound} of {len(pairs)} kinds")


async def check_search(thread: RehearsalThread) -> Observation:
    """Straight after the post, as when its answer has been lost."""
    sent = await thread.send(Remark(markdown="I will look for this message by its metadata."))
    if sent.problem and (trouble := sent.trouble("search", "post")):
        return trouble
    risk = "so a message may appear twice after a crash"
    try:
        found = await Posted(thread.api, thread.me).find(replace(sent.delivery, parts=()))
    except SlackFailure as failure:
        remedy = "`sayso doctor` checks the history scopes. If it passes, try again."
        message = f"Could not read the thread ({failure.code}), {risk}"
        return Observation("fail", "search", message, remedy)
    if [found] != sent.delivery.messages:
        message = f"A post was not found by its metadata, {risk}"
        return Observation("fail", "search", message, REPORT_IT)
    return Observation("ok", "search", "Found a post again by its metadata")


async def check_reaction(thread: RehearsalThread) -> Observation:
    sent = await thread.send(Seen(ts=thread.root or ""))
    return sent.trouble("reaction", "react") or Observation("ok", "reaction", "Added one")


async def check_status(thread: RehearsalThread) -> Observation:
    statuses = (RunStatus.WORKING, RunStatus.WAITING, RunStatus.FINISHED)
    for status in statuses:
        sent = await thread.send(Status(status=status, title="A rehearsal"))
        if trouble := sent.trouble("status", f"set the status to {status}"):
            return trouble if sent.problem else replace(trouble, remedy=_NO_STATUS)
    if len(thread.api.answers("agents_sessions_setStatus")) < len(statuses):
        return Observation("skip", "status", "Slack's allowance had none to spare")
    return Observation("ok", "status", "Set to working, to waiting and to finished")


async def check_file(thread: RehearsalThread) -> AsyncIterator[Observation]:
    api, sent = thread.api, await thread.send(FILE)
    if sent.problem and (trouble := sent.trouble("upload", "upload a file")):
        yield trouble
        yield Observation("skip", "download", "It needs the upload")
        return
    if any(answer["file"].get("shares") for answer in api.answers("files_info")):
        yield Observation("ok", "upload", "Shared a file in the thread")
    else:
        message = "Slack did not say that it had shown the file, so an answer may overtake its file"
        remedy = "`sayso doctor` checks the files:read scope. If it passes, try again."
        yield Observation("warn", "upload", message, remedy)
    try:
        content = await download(api, api.answers("files_getUploadURLExternal")[-1]["file_id"])
    except LookupFailed as failure:
        remedy = "Grant the files:read scope, and let this machine reach files.slack.com."
        what = str(failure).partition(" Please ")[0]  # The rest is for whoever shared a file.
        yield Observation("fail", "download", what, remedy)
        return
    if content == FILE_CONTENT:
        yield Observation("ok", "download", "Got the same bytes back")
    else:
        remedy = "Check whether a proxy or a data-loss filter changes downloads."
        yield Observation("fail", "download", "Other bytes came back", remedy)
