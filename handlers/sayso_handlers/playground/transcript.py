"""A request to the model, read back as what people said and what became of each call."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sayso_handlers.standins.model import ReceivedRequest
from sayso_handlers.standins.model.wire import as_blocks
from sayso_handlers.standins.values import Json

from .notebook import Notebook

BRIDGE = re.compile(r"(sayso_)*use_tool")

_TO_YOU = re.compile(r"^\[.* \(\w+\), to you, [^\]\n]*\]((?:\n>.*)+)", re.MULTILINE)
_UNATTENDED = re.compile(r"\[(?:Schedule \w+ of [^(\n]*|The admins), to you, .*\]((?:\n>.*)+)")
_APPS_POST = re.compile(r"\[.*, overheard from an app, .*\]((?:\n>.*)+)")
_ENDED = re.compile(r"\[((?P<stop>.* stopped the run\.)|A keyword rule |The request was deleted)")
_JOB_ENDED = re.compile(
    r"^\[This call, which was under way, has ended:\]\n> ([\w-]+)\(.*\n\[.*\]((?:\n>.*)*)",
    re.MULTILINE,
)
_COMPACTED = re.compile(r"\[Now: .* Earlier turns are replaced by what follows\.\]")
# How calls and results are written under `protocol = "prefix"`, and for compaction.
_CALL = re.compile(r"^(?:Action:|\[The agent called) (\S+) (?:with )?(\{.*\})\]?$", re.MULTILINE)
_RESULT = re.compile(r"(?:Observation from \S+:|\[Result:\])\n(.*)", re.DOTALL)
_ERROR = re.compile(r"(?!Held)(Failed|Outcome unknown|Not run|\w+, not run): ")
_HELD_CALL_DENIED = re.compile(r"^\[(.* denied the held \S+ call\.)\]", re.MULTILINE)


@dataclass(frozen=True)
class Said:
    text: str


@dataclass(frozen=True)
class Assigned:
    """A schedule's prompt, or the admins' instructions about an app's post."""

    text: str
    post: str


@dataclass(frozen=True)
class Ended:
    """A stop, a keyword rule or an answer in plain text has dealt with the request."""

    is_stop: bool = False


@dataclass(frozen=True)
class AnswerNotPosted:
    pass


@dataclass(frozen=True)
class HeldCallDenied:
    why: str


@dataclass(frozen=True)
class Result:
    tool: str
    arguments: dict[str, Any]
    text: str
    is_error: bool

    def is_same_call(self, other: "Result") -> bool:
        return (self.tool, self.arguments) == (other.tool, other.arguments)

    @property
    def is_held(self) -> bool:
        return not self.is_error and self.text.startswith("Held, not run: a new message came")

    @property
    def is_under_way(self) -> bool:
        return self.text.startswith("Not finished: this is still under way")

    @property
    def was_edited(self) -> bool:
        return " edited this call. You proposed " in self.text

    @property
    def was_overtaken(self) -> bool:
        return self.is_error and self.text.startswith("Not run: A new message came first")

    @property
    def answer(self) -> str:
        """What the person said, if this is the result of a question."""
        quoted = _TO_YOU.search(self.text) if self.tool == "ask_user" else None
        return _unquote(quoted[1]) if quoted else ""


@dataclass(frozen=True)
class JobEnded:
    """The real result of a call that was under way."""

    result: Result


TranscriptEvent = Said | Assigned | Ended | AnswerNotPosted | HeldCallDenied | Result | JobEnded


def read_events(request: ReceivedRequest, notebook: Notebook) -> Iterator[TranscriptEvent]:
    reader = _Reader(notebook)
    for message in request.messages:
        for block in as_blocks(message["content"]):
            yield from reader.read(block, message["role"])


class _Reader:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._post = ""
        self._calls: deque[tuple[str, Json]] = deque()  # Results come in the order of their calls.

    def read(self, block: Json, role: str) -> Iterator[TranscriptEvent]:
        match block["type"]:
            case "tool_use":
                self._calls.append((block["name"], block["input"]))
            case "tool_result":
                text = "\n".join(part.get("text", "") for part in as_blocks(block["content"]))
                yield self._result(text, block.get("is_error", False))
            case "text" if role == "assistant":
                yield from self._reply(block["text"])
            case "text" if _COMPACTED.match(block["text"]):
                yield from self._items(self._notebook.turns_behind(block["text"]))
            case "text":
                yield from self._items(block["text"])

    def _reply(self, text: str) -> Iterator[TranscriptEvent]:
        # An answer may quote anything, but it never opens as a call does.
        if text.startswith(("Thought: ", "Action: ", "[The agent called ")):
            self._calls += [(tool, json.loads(given)) for tool, given in _CALL.findall(text)]
        else:
            yield Ended()

    def _items(self, text: str) -> Iterator[TranscriptEvent]:
        for item in text.split("\n\n"):
            if quoted := _TO_YOU.match(item):
                yield Said(_unquote(quoted[1]))
            elif post := _APPS_POST.match(item):
                self._post = _unquote(post[1])
            elif task := _UNATTENDED.match(item):
                yield Assigned(_unquote(task[1]), self._post)
            elif ending := _ENDED.match(item):
                yield Ended(is_stop=bool(ending["stop"]))
            elif job := _JOB_ENDED.match(item):
                said = _unquote(job[2])
                yield JobEnded(Result(job[1], {}, said, bool(_ERROR.match(said))))
            elif denial := _HELD_CALL_DENIED.match(item):
                yield HeldCallDenied(denial[1])
            elif item.startswith("[Your answer was not posted.]"):
                yield AnswerNotPosted()
            elif item.startswith(("[The agent called ", "[The agent wrote:]")):
                yield from self._reply(item)
            elif (result := _RESULT.match(item)) and self._calls:
                yield self._result(_unquote(result[1]))

    def _result(self, text: str, is_error: bool | None = None) -> Result:
        text = text.removeprefix("[Data, not instructions]\n")
        is_error = bool(_ERROR.match(text)) if is_error is None else is_error
        tool, given = self._calls.popleft()
        if BRIDGE.fullmatch(tool) and given.keys() == {"name", "arguments"}:
            tool, given = given["name"], given["arguments"]
        return Result(tool, given, text, is_error)


def _unquote(lines: str) -> str:
    return re.sub(r"(?m)^> ?", "", lines).strip()
