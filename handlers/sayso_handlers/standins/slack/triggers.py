"""Trigger ids: a brief permission to show one person one modal."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .settings import AppSettings
from .wire import Malformed, Refusal


@dataclass
class IssuedTrigger:
    user: str
    issued: float
    exchanged: bool = False


class Triggers:
    def __init__(self, settings: AppSettings) -> None:
        self._settings = settings
        self._issued: dict[str, IssuedTrigger] = {}

    def issue(self, user: str) -> str:
        id = secrets.token_hex(12)
        self._issued[id] = IssuedTrigger(user, time.monotonic())
        return id

    @contextmanager
    def exchange(self, id: str) -> Iterator[str]:
        """Yield the trigger's person, and use it up unless the view is refused."""
        if not (trigger := self._issued.get(id)):
            raise Malformed("invalid_trigger_id")
        if trigger.exchanged:
            raise Refusal("exchanged_trigger_id")
        if time.monotonic() - trigger.issued >= self._settings.trigger_lifetime:
            raise Refusal("expired_trigger_id")
        yield trigger.user
        trigger.exchanged = True
