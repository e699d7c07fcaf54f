"""Tells the app what a person did with its controls and commands, and acts on the ack."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from sayso_handlers.standins.values import Json

from .blocks import check_shape
from .delivery import EventSender
from .element_schema import Menu
from .form_checks import complaints
from .forms import FormFiller, FormValues, Plain
from .input_state import FIELDS
from .reading import dispatches, find_control, options_of
from .responses import Occasion, Responses
from .settings import AppSettings
from .stored_blocks import as_stored
from .wire import Malformed, Refusal, Violation
from .workspace import Channel, SlackWorkspace

DEFAULT_MIN_QUERY_LENGTH = 3
TROUBLE = "We had some trouble connecting. Try again?"


class Interactions:
    def __init__(
        self,
        settings: AppSettings,
        workspace: SlackWorkspace,
        delivery: EventSender,
        responses: Responses,
        violations: list[Violation],
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._views = workspace.views
        self._delivery = delivery
        self._responses = responses
        self._violations = violations
        self._forms: defaultdict[str, FormFiller] = defaultdict(lambda: FormFiller(workspace))

    async def act(
        self,
        user: str,
        surface: Json,
        block_id: str,
        action_id: str,
        value: Plain,
        others: FormValues,
    ) -> bool:
        block, control = find_control(surface, block_id, action_id)
        if not dispatches(block):
            raise LookupError(f"The input {block_id!r} sends nothing without dispatch_action")
        entered = self._forms[user].entered(control, value)
        state = self._forms[user].state(surface, others)
        if control["type"] in FIELDS:
            state[block_id][action_id] = entered
        ids = {"block_id": block_id, "action_id": action_id}
        payload = self._payload("block_actions", user) | self._whereabouts(surface)
        payload["trigger_id"] = self._views.triggers.issue(user)
        payload["actions"] = [entered | ids | {"action_ts": self._workspace.next_ts()}]
        if "view" in payload:
            payload["view"] = surface | {"state": {"values": state}}
            self._views.hold(surface["id"], state)
        else:
            occasion = Occasion(user, self._workspace.channels[surface["channel"]], surface["ts"])
            payload["state"] = {"values": state}
            payload["response_url"] = self._responses.issue_url(occasion)
        return await self._delivery.send_interaction(payload) is not None

    async def suggest(
        self, user: str, surface: Json, block_id: str, action_id: str, query: str
    ) -> list[Json]:
        _, control = find_control(surface, block_id, action_id)
        if control["type"] != "external_select":
            raise LookupError(f"A {control['type']} does not ask the app for options")
        if len(query) < control.get("min_query_length", DEFAULT_MIN_QUERY_LENGTH):
            return []
        payload = self._payload("block_suggestion", user) | self._whereabouts(surface)
        payload |= {"block_id": block_id, "action_id": action_id, "value": query}
        if ack := await self._delivery.send_interaction(payload):
            with self._judging_ack("block_suggestion"):
                check_shape(Menu, ack, "invalid_options")
                options = options_of(ack)
                suggested = self._forms[user].suggested.setdefault(action_id, {})
                suggested |= {option["value"]: option for option in options}
                return options
        return []

    async def submit(self, user: str, values: FormValues) -> dict[str, str]:
        if "submit" not in (view := self._open_modal(user)):
            raise LookupError("The modal has no submit button")
        state = self._forms[user].state(view, values)
        if errors := complaints(view, state):
            return errors
        self._views.hold(view["id"], state)
        payload = self._payload("view_submission", user) | {
            "trigger_id": self._views.triggers.issue(user),
            "view": view | {"state": {"values": state}},
            "response_urls": [],
        }
        if (ack := await self._delivery.send_interaction(payload)) is not None:
            with self._judging_ack("view_submission"):
                return self._obey(user, view, ack)
        return {"": TROUBLE}

    def close_modal(self, user: str) -> Json | None:
        """Close the modal, and return the notice for the app if it asked for one."""
        view = self._open_modal(user)
        if view["clear_on_close"]:
            self._views.clear(user)
        else:
            self._views.close(user, view["id"])
        notice = {"view": view, "is_cleared": view["clear_on_close"]}
        return self._payload("view_closed", user) | notice if view["notify_on_close"] else None

    async def command(self, user: str, channel: Channel, typed: str) -> bool:
        name, *text = typed.strip().split(maxsplit=1) or [""]
        if name not in self._settings.commands or "commands" not in self._settings.scopes:
            return False
        occasion = Occasion(user, channel)
        payload = {
            "command": name,
            "text": "".join(text),
            "api_app_id": self._settings.app_id,
            "team_id": self._settings.team_id,
            "team_domain": "local",
            "channel_id": channel.id,
            "channel_name": channel.name,
            "user_id": user,
            "user_name": self._workspace.users[user]["name"],
            "is_enterprise_install": "false",
            "trigger_id": self._views.triggers.issue(user),
            "response_url": self._responses.issue_url(occasion),
        }
        if (ack := await self._delivery.send_command(payload)) is None:
            return False
        with self._judging_ack("slash_command"):
            if ack.get("text") or ack.get("blocks"):
                self._responses.apply(occasion, ack)
            return True
        return False

    def _obey(self, user: str, view: Json, ack: Json) -> dict[str, str]:
        match ack:
            case {"response_action": "errors", "errors": dict(errors)} if errors:
                inputs = [b["block_id"] for b in view["blocks"] if b["type"] == "input"]
                if not all(id in inputs and isinstance(e, str) and e for id, e in errors.items()):
                    raise Malformed("invalid_errors", f"{errors} must be texts for {inputs}")
                return errors
            case {"response_action": "update", "view": sent}:
                self._views.update(self._views.find("id", view["id"]), sent)
            case {"response_action": "push", "view": sent}:
                self._views.push(user, sent)
            case {"response_action": "clear"}:
                self._views.clear(user)
            case _ if ack:
                raise Malformed("invalid_response_action", str(ack))
            case _:
                self._views.close(user, view["id"])
        return {}

    @contextmanager
    def _judging_ack(self, kind: str) -> Iterator[None]:
        """Nobody can be told that an ack was refused, so it is only put on record."""
        try:
            yield
        except Refusal as refusal:
            if isinstance(refusal, Malformed):
                self._violations.append(Violation(kind, refusal.code, refusal.detail))

    def _open_modal(self, user: str) -> Json:
        if not (view := self._views.top(user)):
            raise LookupError(f"{user} has no modal open")
        return view

    def _payload(self, type: str, user: str) -> Json:
        person = self._workspace.users[user]
        return {
            "type": type,
            "api_app_id": self._settings.app_id,
            "team": {"id": self._settings.team_id, "domain": "local"},
            "enterprise": None,
            "is_enterprise_install": False,
            "user": {key: person[key] for key in ("id", "name", "team_id")}
            | {"username": person["name"]},
        }

    def _whereabouts(self, surface: Json) -> Json:
        if surface.get("type") in ("modal", "home"):
            return {"container": {"type": "view", "view_id": surface["id"]}, "view": surface}
        channel = self._workspace.channels[surface["channel"]]
        is_ephemeral = surface.get("type") != "message"
        container = {
            "type": "message",
            "channel_id": channel.id,
            "message_ts": surface["ts"],
            "is_ephemeral": is_ephemeral,
        }
        if surface.get("thread_ts"):
            container["thread_ts"] = surface["thread_ts"]
        fields = {"container": container, "channel": {"id": channel.id, "name": channel.name}}
        if not is_ephemeral:
            stored = as_stored(surface)
            fields["message"] = {key: value for key, value in stored.items() if key != "channel"}
        return fields
