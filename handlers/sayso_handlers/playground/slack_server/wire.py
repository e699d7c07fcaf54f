"""What requests and refusals are made of."""

from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """An `ok: false` answer that a correct client can meet, such as `not_in_channel`."""

    def __init__(self, code: str, detail: str = "", **fields: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.fields = fields


class Malformed(Refusal):
    """A refusal that is the client's own fault, and so counts as a violation."""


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
