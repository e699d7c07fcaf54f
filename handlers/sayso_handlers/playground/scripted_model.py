"""The model for people without a key.

At each turn it finds the request in hand in the transcript, and plays that
request's script again from the top, over the results so far, to learn the next move.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sayso.facade.policy import LOOP_TOOLS
from sayso_handlers.standins.model import ModelServer, ReceivedRequest, ScriptedReply, call, text
from sayso_handlers.standins.model.catalog import CURRENT, MODELS, ModelLimits

from . import phrases, refund_requests
from .guided_requests import GUIDES
from .notebook import Notebook, is_compaction
from .offered_tools import OfferedTools
from .reach_requests import ADD_EVENT
from .script import ORDER_NUMBER, Guide, Move, Script, fenced
from .scripted_judge import answer_schema, judge
from .transcript import (
    AnswerNotPosted,
    Assigned,
    Ended,
    HeldCallDenied,
    JobEnded,
    Result,
    Said,
    TranscriptEvent,
    read_events,
)
from .typed_calls import CALL, list_tools, typed_call

_TOO_MANY = 'There are too many tools to list. Search with `call find_tools {"query": "words"}`.'


class ScriptedModel(ModelServer):
    def __init__(self) -> None:
        super().__init__()
        self.respond = self._respond
        self.guides: Sequence[Guide] = GUIDES
        self._notebook = Notebook()

    def model_named(self, id: str) -> ModelLimits:
        return MODELS.get(id, CURRENT)

    def _respond(self, request: ReceivedRequest) -> ScriptedReply:
        # Only tests read these, and each request holds a whole conversation.
        self.requests.clear()
        self.replies.clear()
        self.usages.clear()
        if schema := answer_schema(request):
            return ScriptedReply(text(judge(schema, str(request.messages))))
        if is_compaction(request):
            return ScriptedReply(text(self._notebook.take_notes(request)))
        offered = OfferedTools.of(request)
        move = _next_move(list(read_events(request, self._notebook)), offered, self.guides)
        return _as_reply(offered.route(move), offered.listed, in_lines=not request.tools)


def _as_reply(move: Move, offered: Sequence[str], *, in_lines: bool) -> ScriptedReply:
    if move.tool == "done" and "done" not in offered:
        summary = move.arguments["summary"]
        return ScriptedReply(text(f"Answer: {summary}" if in_lines else summary))
    # A note before every move meets any think gate.
    note = move.reason or "This is the next step of what was asked."
    if in_lines:
        return ScriptedReply(
            text(f"Thought: {note}\nAction: {move.tool} {json.dumps(move.arguments)}")
        )
    notes = [] if move.tool == "done" or move.reason is None else [call("think", thought=note)]
    calls = [call(one.tool, **one.arguments) for one in (move, move.beside) if one]
    return ScriptedReply(*notes, *calls)


@dataclass
class _Job:
    """The request in hand."""

    request: str = ""
    results: list[Result] = field(default_factory=list)
    held: Result | None = None
    """A call that a message interrupted, and that has not been proposed again."""
    inherited: bool = False
    """Whether the held call belongs to an earlier request."""
    assigned: Assigned | None = None


def _next_move(
    events: Sequence[TranscriptEvent], offered: OfferedTools, guides: Sequence[Guide]
) -> Move:
    job, is_waiting = _job_in_hand(events, guides)
    if is_waiting and not job.held and (not job.request or phrases.is_never_mind(job.request)):
        return _finish("It is still under way, and I'll go on when it ends.", job)
    tools = [tool for tool in offered.listed if tool not in (*LOOP_TOOLS, "web_search")]
    # A tool that has been turned off since must not change the script's past.
    used = [result.tool for result in [*job.results, job.held] if result]
    if CALL.match(job.request):
        known = list(dict.fromkeys(tools + used))
        return _play(typed_call(job.request, known, offered.may_hide), job, offered)
    if phrases.is_never_mind(job.request):
        words = "OK, I've dropped it." if job.held else "OK. Nothing is waiting to be done."
        return Move("done", {"summary": words})
    if phrases.is_thanks(job.request):
        return _finish("You're welcome.", job)
    guide = _guide_for(guides, job.request, job.assigned.post if job.assigned else "")
    missing = [tool for tool in guide.tools if not offered.can_reach(tool)] if guide else []
    if guide and (job.results or not missing):
        return _play(guide.script(job.request), job, offered)
    lack = f"That guided request needs `{missing[0]}`, which is not on here.\n\n" if missing else ""
    if job.assigned:
        return _finish(f"{lack}I am scripted, so I only repeat this:\n{fenced(job.request)}", job)
    return _finish(lack + _introduction(tools, offered, guides), job)


def _guide_for(guides: Sequence[Guide], request: str, post: str = "") -> Guide | None:
    return next((guide for guide in guides if guide.fits(request, post)), None)


def _job_in_hand(events: Iterable[TranscriptEvent], guides: Sequence[Guide]) -> tuple[_Job, bool]:
    """Also whether an earlier request still waits for a call that is under way."""
    job = ended = _Job()
    waiting: dict[str, _Job] = {}  # By the tool that it waits for.
    for event in events:
        match event:
            case Result(tool="think"):
                pass
            case Result(is_under_way=True):
                waiting[event.tool], job = job, _Job()
            case JobEnded(result) if earlier := waiting.pop(result.tool, None):
                job = job if job.request else replace(earlier, results=[*earlier.results, result])
            case Ended(is_stop=True):
                job, ended, waiting = _Job(), job, {}
            case Ended() | Result(tool="done" | "escalate", is_error=False):
                job, ended = _Job(), job
            case AnswerNotPosted() if not job.request:
                job = ended
            case Assigned(words):
                job = _Job(words, assigned=event)
            case Said(words) if request := _new_request(words, job, ended, guides):
                job = _Job(request, held=job.held, inherited=job.held is not None)
            case Result(answer=words) if CALL.match(words):
                job = _Job(words)
            case HeldCallDenied(why) if job.held:
                if not job.inherited:
                    denial = replace(job.held, text=f"Denied, not run: {why}", is_error=True)
                    job.results.append(denial)
                job.held = None
            case Result(is_held=True):
                job.held, job.inherited = event, False
            case Result(was_overtaken=False) if event.tool != "done":
                job.results.append(event)
                waiting.pop(event.tool, None)
                if job.held and job.held.is_same_call(event):
                    job.held = None
    return job, bool(waiting)


def _new_request(words: str, job: _Job, ended: _Job, guides: Sequence[Guide]) -> str | None:
    if amount := phrases.amount_changed(words):
        # It is about a refund that has not been paid: one that waits, or was just turned down.
        turned_down = [last for last in ended.results[-1:] if last.text.startswith("Denied")]
        unpaid = job.held if job.request else next(iter(turned_down), None)
        is_one = not re.search(refund_requests.TWO_ORDERS, job.request or ended.request, re.I)
        if unpaid and unpaid.tool == "refund_order" and is_one and not ORDER_NUMBER.search(words):
            return refund_requests.with_amount(amount, unpaid.arguments.get("number"))
    return words if _is_new_request(words, job, guides) else None


def _is_new_request(words: str, job: _Job, guides: Sequence[Guide]) -> bool:
    if CALL.match(words) or phrases.is_never_mind(words):
        return True
    if phrases.is_thanks(words):
        return not job.request
    guide = _guide_for(guides, words)
    # "Why this refund?" is talk about the request in hand. "Refund order 1043" is another one.
    is_under_way = job.held is not None or bool(job.results)
    in_hand = _guide_for(guides, job.request.replace("_", " ")) if is_under_way else None
    names_another = ORDER_NUMBER.search(words) or re.search(ADD_EVENT, words, re.IGNORECASE)
    return guide is not None and (guide is not in_hand or bool(names_another))


def _play(script: Script, job: _Job, offered: OfferedTools) -> Move:
    try:
        move = next(script)
        for result in job.results:
            move = move if offered.is_only_a_sign_in(result, move) else script.send(result)
    except StopIteration as end:
        return _finish(end.value, job)
    return move


def _finish(summary: str, job: _Job) -> Move:
    if job.held:
        summary += "\n\nI dropped the earlier request."
    return Move("done", {"summary": summary})


def _introduction(tools: Sequence[str], offered: OfferedTools, guides: Sequence[Guide]) -> str:
    examples = [guide.example for guide in guides if all(map(offered.can_reach, guide.tools))]
    offers = [*examples, "`call TOOL {json}`, to put any tool through the real loop"]
    return (
        "I am a scripted model, so I understand only a few requests. To talk to Claude, set "
        "`ANTHROPIC_API_KEY` and start the playground again.\n\nHere you can try:\n"
        + "".join(f"- {offer}\n" for offer in offers)
        + f"\n{_TOO_MANY if offered.bridge else list_tools(tools)}"
    )
