"""Playing the people of a scenario: the request, and then each reply and click."""

from sayso.domain.descriptions import as_code
from sayso.domain.events import EventKind
from sayso.domain.inputs import AnyClick, Choice, Continue, Decision, Edit, Message, Stop, Upload
from sayso.domain.notices import ApprovalRequest, Question
from sayso.domain.transitions import StopReason
from sayso.facade.conversations import FrontDoor
from sayso.settings.errors import key_path
from sayso_handlers.evals.directory import ScenarioDirectory, id_of
from sayso_handlers.evals.scenario import PersonMove, Scenario
from sayso_handlers.evals.staging import channel_of
from sayso_handlers.evals.thread import ScenarioThread, ThreadView


class Stuck(Exception):
    """The scenario cannot go on as it is written."""


class People:
    def __init__(
        self,
        scenario: Scenario,
        door: FrontDoor,
        thread: ScenarioThread,
        directory: ScenarioDirectory,
    ) -> None:
        self._scenario, self._door = scenario, door
        self._thread, self._directory = thread, directory
        self._channel = channel_of(scenario)
        self._root: str | None = None

    async def play(self, approval_timeout: float) -> None:
        scenario, thread = self._scenario, self._thread
        can_expire = approval_timeout < scenario.timeout
        moves = {key_path("then", index): move for index, move in enumerate(scenario.then)}
        view = ThreadView()
        for key, move in {"request": PersonMove(say=scenario.request.text), **moves}.items():
            if can_expire and move.click == "continue":
                view = await thread.until(lambda view: view.is_finished)
            try:
                view = await self._make(move, view)
            except Stuck as why:
                raise Stuck(f"{key}: {why}") from None
        if can_expire and scenario.expect.stop_reason == StopReason.EXPIRED:
            await thread.until(lambda view: view.is_finished)

    async def _make(self, move: PersonMove, before: ThreadView) -> ThreadView:
        user, ts = id_of(move.person or self._scenario.request.person), self._thread.next_ts()
        is_command = False
        if move.say:
            message = Message(
                channel=self._channel,
                ts=ts,
                thread_ts=self._root,
                user=user,
                text=move.say,
                mentions_bot=True,
            )
            message = message if self._root else self._as_request(message)
            self._root, is_command = message.root, message.command is not None
            await self._door.hear(message)
        else:
            await self._door.click(self._channel, ts, self._click(move, user, before))

        # Every input either moves the run on or gets a private note.
        after = await self._thread.until(
            lambda now: now.progress > before.progress or len(now.hints) > len(before.hints)
        )
        was_refused = after.progress == before.progress
        if was_refused and not (move.refused or is_command):
            hint = after.hints[-1]
            people = ", ".join(map(self._directory.name, hint.people))
            raise Stuck(f"it was refused: {hint.text.replace('{people}', people)}")
        if move.refused and not was_refused:
            raise Stuck("expected it to be refused, but it was taken.")
        return await self._thread.until(lambda view: view.is_at_rest)

    def _as_request(self, message: Message) -> Message:
        app, file = self._scenario.request.app, self._scenario.request.file
        files = (Upload(id="F0UPLOAD", name=file.name),) if file else ()
        post = {
            "user": app,
            "app": app,
            "app_ids": (app,),
            "is_trigger": True,
            "mentions_bot": False,
        }
        return message.model_copy(update={"files": files} | (post if app else {}))

    def _click(self, move: PersonMove, user: str, view: ThreadView) -> AnyClick:
        root = self._root
        if move.click == "stop":
            return Stop(user=user, thread_ts=root)
        if move.click == "continue":
            if view.summaries and view.is_finished and (offer := view.summaries[-1].wait_id):
                return Continue(user=user, thread_ts=root, wait_id=offer)
            raise Stuck(f"Continue was not offered: {standing(view)}.")
        for wait in view.open_waits:
            if isinstance(wait, Question) and move.choose:
                options = [option.casefold() for option in wait.options]
                if move.choose.casefold() not in options:
                    raise Stuck(f"the question's options are {wait.options}.")
                option = options.index(move.choose.casefold())
                return Choice(user=user, thread_ts=root, wait_id=wait.wait_id, option=option)
            if isinstance(wait, ApprovalRequest) and not move.choose:
                card = {"user": user, "thread_ts": root, "wait_id": wait.wait_id}
                if move.edit is not None:
                    edit = {"revision": wait.revision, "arguments": {**wait.arguments, **move.edit}}
                    return Edit.model_validate(card | edit)
                decision = {"revision": wait.revision, "approve": move.click != "deny"}
                decision["leaves_out_exceptions"] = move.click == "leave_out_exceptions"
                return Decision.model_validate(card | decision | {"reason": move.reason})
        raise Stuck(f"no {'question' if move.choose else 'card'} was open: {standing(view)}.")


def standing(view: ThreadView) -> str:
    if not view.runs:
        return "no run started"
    if reason := view.runs[-1]["stop_reason"]:
        detail = view.events(EventKind.RUN_FINISHED)[-1]["detail"]
        return f"the run ended as {reason}" + (f" ({detail})" if detail else "")
    if not view.open_waits:
        return "the run was still working"
    wait = view.open_waits[0]
    what = (
        f'an answer to "{wait.text}"'
        if isinstance(wait, Question)
        else f"approval of {as_code(wait.tool, wait.arguments)}"
    )
    return f"the run was waiting for {what}"
