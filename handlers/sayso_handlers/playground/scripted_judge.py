"""The scripted model's answer to a judgment: valid, and with hardly any opinion."""

import json
import re

from sayso.facade.policy import Opinion
from sayso_handlers.standins.model import ReceivedRequest

from .example_values import NO_EXAMPLE, AnySchema, example

_IN_THE_PROMPT = "Answer with JSON alone, which fits this schema: "
_ACCEPTED = Opinion(verdict="accept", reason="The reviewer is scripted.", confidence=1)
_DOUBTED = Opinion(verdict="accept", reason='Someone said "maybe".', confidence=0.3)
_MAYBE = re.compile(r"\bmaybe\b", re.IGNORECASE)


def answer_schema(request: ReceivedRequest) -> AnySchema | None:
    """None if the request is no judgment."""
    _, is_written, written = request.system.partition(_IN_THE_PROMPT)
    given = request.body.get("output_config", {}).get("format", {}).get("schema")
    schema: AnySchema | None = json.loads(written) if is_written else given
    return schema


def judge(schema: AnySchema, facts: str = "") -> str:
    if schema.get("properties", {}).keys() == Opinion.model_fields.keys():
        return (_DOUBTED if _MAYBE.search(facts) else _ACCEPTED).model_dump_json()
    try:
        return json.dumps(example(schema, "This answer is scripted."))
    except NO_EXAMPLE:
        return "{}"  # The judgment fails, as it would with any answer that does not fit.
