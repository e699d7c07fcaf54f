"""Ties each thinking block to everything before it, earlier thinking included.

A signature names its model and a digest of that prefix, and seals both with the block's text.
It holds no secret, so a conversation stays valid when the server is started again.
"""

import hashlib
import json

from sayso_handlers.standins.values import Json

from .catalog import ModelLimits
from .prompt import Part, make_part
from .wire import THINKING_TYPES, Rejection

SIGNATURE_FIELDS = {"thinking": "signature", "redacted_thinking": "data"}
DIGEST_LENGTH = 24


class Binding:
    """Reads a request's parts, checking their thinking, and then signs the reply's."""

    def __init__(self, body: Json, model: ModelLimits) -> None:
        self._model_id: str = body["model"]
        self._enforced = model.binds_thinking
        controls = body.get("thinking", {}).get("block_binding", {})
        self._drops_mismatches = controls.get("prefix_mismatch_behavior") == "drop_block"
        self._prefix = hashlib.sha256()

    def check(self, parts: list[Part]) -> None:
        for part in parts:
            if part.block.get("type") not in THINKING_TYPES or self._keeps(part):
                self._extend(part)

    def sign(self, block: Json) -> Json:
        """Take the reply's next block, and return it signed if it is unsigned thinking."""
        field = SIGNATURE_FIELDS.get(block["type"])
        if field and field not in block:
            claim = f"{self._model_id}.{self._prefix_digest()}"
            block = block | {field: f"{claim}.{_seal(claim, block)}"}
        self._extend(make_part("reply", "assistant", block))
        return block

    def _keeps(self, part: Part) -> bool:
        type = part.block["type"]
        field = SIGNATURE_FIELDS[type]
        claim, _, seal = part.block[field].rpartition(".")
        if seal != _seal(claim, part.block):
            raise Rejection(f"{part.path}: Invalid `{field}` in `{type}` block")
        model_id, _, prefix = claim.rpartition(".")
        if model_id != self._model_id:
            return False
        if prefix == self._prefix_digest() or not self._enforced:
            return True
        if self._drops_mismatches:
            return False
        raise Rejection(f"{part.path}: this `{type}` block is bound to a different conversation")

    def _extend(self, part: Part) -> None:
        self._prefix.update(json.dumps([part.source, part.block], sort_keys=True).encode())

    def _prefix_digest(self) -> str:
        return self._prefix.hexdigest()[:DIGEST_LENGTH]


def _seal(claim: str, block: Json) -> str:
    sealed = json.dumps([claim, block["type"], block.get("thinking")])
    return hashlib.sha256(sealed.encode()).hexdigest()[:DIGEST_LENGTH]
