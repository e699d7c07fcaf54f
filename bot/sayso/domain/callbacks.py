"""The secret part of a callback's address."""

import re
import secrets

from sayso_tools.contract import CALLBACK_MARK

PATH = "/callbacks"

_TOKEN = re.compile(f"{CALLBACK_MARK}([0-9a-f]{{16}})[0-9a-f]{{48}}")


def new_token(call_id: str) -> str:
    return f"{CALLBACK_MARK}{call_id}{secrets.token_hex(24)}"


def call_named_by(token: str) -> str | None:
    return found[1] if (found := _TOKEN.fullmatch(token)) else None
