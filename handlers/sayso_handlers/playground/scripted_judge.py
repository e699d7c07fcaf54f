"""The scripted model's answer to a judgment: valid, and no opinion at all."""

import json

from sayso.agent.reviewer import Opinion

from .example_values import NO_EXAMPLE, Schema, example
from .model_server import Request

_IN_THE_PROMPT = "Answer with JSON alone, which fits this schema: "
_ACCEPTED = Opinion(
    verdict="accept", reason="The reviewer is scripted, and accepts every plan.", confidence=1
)


def answer_schema(request: Request) -> Schema | None:
    """None if the request is no judgment."""
    _, is_written, written = request.system.partition(_IN_THE_PROMPT)
    given = request.body.get("output_config", {}).get("format", {}).get("schema")
    schema: Schema | None = json.loads(written) if is_written else given
    return schema


def judge(schema: Schema) -> str:
    if schema.get("properties", {}).keys() == Opinion.model_fields.keys():
        return _ACCEPTED.model_dump_json()
    try:
        return json.dumps(example(schema, "This answer is scripted."))
    except NO_EXAMPLE:
        return "{}"  # The judgment fails, as it would with any answer that does not fit.
