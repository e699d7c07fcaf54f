"""What requests and rejections are made of."""

import json

from sayso_handlers.standins.values import Json

THINKING_TYPES = ("thinking", "redacted_thinking")


class Rejection(Exception):
    def __init__(
        self,
        message: str,
        status: int = 400,
        type: str = "invalid_request_error",
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.type = type
        self.code = code


def parse_body(raw: bytes) -> Json:
    try:
        body = json.loads(raw.decode())
        # Python's parser lets lone surrogates and NaN through. Encoding again finds them.
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise Rejection(f"The request body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise Rejection("The request body must be a JSON object")
    return body


def as_blocks(content: str | list[Json]) -> list[Json]:
    """A string is shorthand for one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content


def error_body(type: str, message: str) -> Json:
    return {"type": "error", "error": {"type": type, "message": message}}
