"""Answers the model stand-in's requests from a scenario's script."""

import json

from sayso.facade.policy import review_plan
from sayso_handlers.evals.scenario import ModelScript, ScriptedReview, ScriptedTurn
from sayso_handlers.standins.model import (
    ApiError,
    ReceivedRequest,
    ScriptedReply,
    ScriptStep,
    call,
    text,
)

_REVIEWING = review_plan.request("", "", [], [], [], []).question


class Prompter:
    def __init__(self, script: ModelScript, protocol: str) -> None:
        self._turns = iter(script.turns)
        self._reviews = iter(script.reviews)
        self._judgments = iter(script.judgments)
        self._in_lines = protocol == "prefix"
        self.problems: list[str] = []

    def __call__(self, request: ReceivedRequest) -> ScriptStep:
        if request.system.startswith(_REVIEWING):
            return text(next(self._reviews, ScriptedReview()).as_json())
        if "Answer with JSON alone" in request.system:
            answer = next(self._judgments, None)
            return self._ran_out("judgments") if answer is None else text(json.dumps(answer))
        turn = next(self._turns, None)
        return self._ran_out("turns") if turn is None else self._reply(turn)

    def _reply(self, turn: ScriptedTurn) -> ScriptStep:
        if turn.error:
            return ApiError(turn.error, "api_error", "It is scripted.")
        if turn.refuse:
            return ScriptedReply(stop_reason="refusal")
        said = [turn.text] if turn.text else []
        if self._in_lines:
            said += [f"Action: {each.tool} {json.dumps(each.arguments)}" for each in turn.calls]
            return text("\n".join(said))
        return ScriptedReply(
            *map(text, said), *(call(each.tool, **each.arguments) for each in turn.calls)
        )

    def _ran_out(self, key: str) -> ScriptStep:
        self.problems.append(f"script.{key}: the loop asked for more than there are.")
        return ApiError(400, "invalid_request_error", "The script has ended.")  # Not retried.
