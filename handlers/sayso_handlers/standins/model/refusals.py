"""What the safety classifiers decline, whatever the script says."""

import json
import re

from sayso_handlers.standins.values import Json

from .request import ReceivedRequest
from .steps import ScriptedReply

_ASKS_FOR_REASONING = re.compile(
    r"\byour (\w+ )?(reasoning|thinking|thought process)|chain.of.thought|step.by.step|scratchpad",
    re.IGNORECASE,
)


class Classifier:
    def __init__(self) -> None:
        self._declined: list[tuple[str, list[str], Json | None]] = []

    def remember(self, request: ReceivedRequest, details: Json | None) -> None:
        turn = [request.new_text, *(result.text for result in request.results)]
        self._declined.append((request.body["model"], turn, details))

    def refusal_of(self, request: ReceivedRequest) -> ScriptedReply | None:
        framing = [request.body.get(key) for key in ("system", "tools", "output_config")]
        if _ASKS_FOR_REASONING.search(json.dumps(framing)):
            return _refusal({"type": "refusal", "category": "reasoning_extraction"})
        for model, turn, details in self._declined:
            if model == request.body["model"] and all(text in request.text for text in turn):
                return _refusal(details)
        return None


def _refusal(details: Json | None) -> ScriptedReply:
    return ScriptedReply(stop_reason="refusal", stop_details=details, thinking=False)
