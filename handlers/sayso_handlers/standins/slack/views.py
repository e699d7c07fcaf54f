"""Each person's Home tab and stack of modals."""

import secrets
import time
from collections import defaultdict
from itertools import chain

from sayso_handlers.standins.values import Json

from .blocks import accept_view
from .input_state import state_of
from .settings import AppSettings
from .triggers import Triggers
from .wire import Malformed, Refusal

MAX_STACK = 3


class Views:
    """A stored view is replaced, never changed, so whoever holds one holds a snapshot."""

    def __init__(self, settings: AppSettings) -> None:
        self._settings = settings
        self._stacks: defaultdict[str, list[Json]] = defaultdict(list)
        self.homes: dict[str, Json] = {}
        # What each view's inputs hold, by its id.
        self.held: dict[str, Json] = {}
        self.triggers = Triggers(settings)

    def top(self, user: str) -> Json | None:
        return stack[-1] if (stack := self._stacks[user]) else None

    def find(self, key: str, value: str) -> Json:
        for view in self._all():
            if view[key] == value:
                return view
        raise Refusal("not_found")

    def open(self, user: str, sent: object) -> Json:
        view = self._build(sent, "modal", _place())
        self._stacks[user] = [view]
        return view

    def push(self, user: str, sent: object) -> Json:
        if not (below := self.top(user)):
            raise Refusal("not_found", "there is no open modal to push onto")
        if len(self._stacks[user]) >= MAX_STACK:
            raise Malformed("push_limit_reached")
        view = self._build(sent, "modal", _place(below))
        self._stacks[user].append(view)
        return view

    def update(self, current: Json, sent: object, hash: str = "") -> Json:
        place = {key: current[key] for key in ("id", "root_view_id", "previous_view_id")}
        view = self._build(sent, current["type"], place)
        if hash and hash != current["hash"]:
            raise Refusal("hash_conflict")
        self.hold(view["id"], state_of(current, self.held.get(view["id"], {})))
        for stack in self._stacks.values():
            stack[:] = [view if old is current else old for old in stack]
        self.homes |= {user: view for user, old in self.homes.items() if old is current}
        return view

    def publish(self, user: str, sent: object, hash: str) -> Json:
        if user in self.homes:
            return self.update(self.homes[user], sent, hash)
        self.homes[user] = self._build(sent, "home", _place())
        return self.homes[user]

    def hold(self, id: str, state: Json) -> None:
        """An input that goes and comes back under the same ids has its old state too."""
        for block_id, inputs in state.items():
            self.held.setdefault(id, {}).setdefault(block_id, {}).update(inputs)

    def close(self, user: str, id: str) -> None:
        self._stacks[user] = [view for view in self._stacks[user] if view["id"] != id]

    def clear(self, user: str) -> None:
        self._stacks[user] = []

    def _all(self) -> list[Json]:
        return [*self.homes.values(), *chain.from_iterable(self._stacks.values())]

    def _build(self, sent: object, type: str, place: Json) -> Json:
        view = accept_view(sent, type)
        taken = {other["external_id"] for other in self._all() if other["id"] != place["id"]}
        if view.get("external_id") in taken - {""}:
            raise Refusal("duplicate_external_id")
        return {
            "callback_id": "",
            "private_metadata": "",
            "external_id": "",
            "clear_on_close": False,
            "notify_on_close": False,
            **view,
            **place,
            "team_id": self._settings.team_id,
            "app_id": self._settings.app_id,
            "app_installed_team_id": self._settings.team_id,
            "bot_id": self._settings.bot_id,
            "hash": f"{int(time.time())}.{secrets.token_hex(4)}",
            "state": {"values": {}},
        }


def _place(below: Json | None = None) -> Json:
    id = f"V{secrets.token_hex(5).upper()}"
    if below:
        return {"id": id, "root_view_id": below["root_view_id"], "previous_view_id": below["id"]}
    return {"id": id, "root_view_id": id, "previous_view_id": None}
