"""What requests and refusals are made of."""

import json
from typing import NamedTuple

from sayso_handlers.standins.values import Json


class Refusal(Exception):
    """An `ok: false` answer that a correct client can meet, such as `not_in_channel`."""

    def __init__(self, code: str, detail: str = "", **fields: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.fields = fields


class Malformed(Refusal):
    """A refusal that is the client's own fault, and so counts as a violation."""


class Violation(NamedTuple):
    method: str
    error: str
    detail: str


def parse_object(body: bytes) -> Json:
    try:
        parsed = json.loads(body.decode())
        # Python's parser lets lone surrogates and NaN through. Encoding again finds them.
        json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise Malformed("invalid_json", str(error)) from None
    if not isinstance(parsed, dict):
        raise Malformed("json_not_object")
    return parsed


def optional(args: Json, name: str) -> str:
    value = args.get(name)
    if not isinstance(value, str | None):
        raise Malformed("invalid_arguments", f"{name} must be a string")
    return value or ""


def required(args: Json, name: str) -> str:
    if value := optional(args, name):
        return value
    raise Malformed("invalid_arguments", f"{name} is missing")


def flag(args: Json, name: str) -> bool:
    return args.get(name) in (True, "1", "true")
