"""The modals that cards and questions open, and the input that each is submitted as."""

import asyncio

from pydantic import BaseModel

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory
from sayso.domain.inputs import AnyClick, Click, Decision, Edit, Form
from sayso.domain.notices import ApprovalRequest, Question
from sayso.domain.transitions import WaitState
from sayso.facade.conversations import FrontDoor
from sayso.facade.forms import objection
from sayso_handlers.slack.views import cards, controls, questions
from sayso_handlers.slack.views.blocks import Block, naming
from sayso_handlers.slack.views.buttons import Opener
from sayso_handlers.slack.views.card_body import headline
from sayso_handlers.slack.views.edit_modal import EditModal

CALLBACK_ID = "wait_modal"
NO_RECORD = "I have no record of that, so your click did nothing."
_REPLACED = "That card was edited, so this did nothing. Please use the new card."
_TOOL_CHANGED = "That tool has changed or gone, so this request can't be edited."


class ClickRefused(Exception):
    """The modal cannot be opened or submitted. The message is for the person who tried."""


class _Origin(BaseModel, frozen=True):
    """What a modal carries, since Slack does not say where a submission began."""

    opener: Opener
    clicker: Click
    fingerprint: str
    """Of the tool whose schema the inputs came from."""


class Modals:
    def __init__(self, door: FrontDoor, definition: Definition, directory: Directory) -> None:
        self._directory = directory
        self._door = door
        self._definition = definition

    async def view(self, opener: Opener, clicker: Click) -> Block:
        """Raises ClickRefused."""
        if opener.modal == "details":
            if not isinstance(card := await self._door.notice_of(opener.wait_id), ApprovalRequest):
                raise ClickRefused("I no longer have the details of that.")
            return cards.details(card)
        notice, fingerprint = await self._open_notice(opener, clicker.user), ""
        await self._check_beforehand(notice, opener, clicker)
        if isinstance(notice, Question):
            view = questions.form(notice)
        elif opener.modal == "edit":
            view = self._edit_modal(notice).view()
            fingerprint = self._definition.tools[notice.tool].fingerprint
        else:
            view = _denial(notice)
        origin = _Origin(opener=opener, clicker=clicker, fingerprint=fingerprint)
        return view | {"callback_id": CALLBACK_ID, "private_metadata": origin.model_dump_json()}

    async def read(self, view: Block, user: str) -> AnyClick:
        """Raises Refused or Mistakes. Whether this person may do it is the agent's to say."""
        origin = _Origin.model_validate_json(view["private_metadata"])
        notice, entries = await self._open_notice(origin.opener, user), controls.entries(view)
        about = origin.clicker.model_dump()
        about.update(user=user, wait_id=notice.wait_id, ts=None)
        if isinstance(notice, Question):
            return Form(values=questions.read_form(notice, entries), **about)
        about["revision"] = origin.opener.revision
        if origin.opener.modal != "edit":
            return Decision(approve=False, reason=entries["reason"].strip(), **about)
        edit_modal = self._edit_modal(notice)
        if self._definition.tools[notice.tool].fingerprint != origin.fingerprint:
            raise ClickRefused(_TOOL_CHANGED)
        # Validators are the tool author's code, and may be slow.
        return Edit(arguments=await asyncio.to_thread(edit_modal.read, entries), **about)

    async def _check_beforehand(
        self, notice: ApprovalRequest | Question, opener: Opener, clicker: Click
    ) -> None:
        card = notice if isinstance(notice, ApprovalRequest) else None
        channel_settings = self._definition.settings.channel(
            card.channel if card else clicker.channel or ""
        )
        is_edit = opener.modal == "edit"
        if why := await objection(
            self._directory, channel_settings, clicker.user, card, is_edit=is_edit
        ):
            said = why.text.replace("{people}", ", ".join(why.people))
            await self._door.note_refusal(notice.wait_id, clicker.user, said)
            raise ClickRefused(naming(why.text, why.people))

    async def _open_notice(self, opener: Opener, user: str) -> ApprovalRequest | Question:
        notice = await self._door.notice_of(opener.wait_id)
        if not isinstance(notice, ApprovalRequest | Question):
            raise ClickRefused(NO_RECORD)
        is_stale = isinstance(notice, ApprovalRequest) and notice.revision != opener.revision
        if is_stale or notice.standing.was_edited:
            why = _REPLACED
        elif notice.standing.state is not WaitState.OPEN:
            why = "That is already settled, so this did nothing."
        else:
            return notice
        await self._door.note_refusal(notice.wait_id, user, why)
        raise ClickRefused(why)

    def _edit_modal(self, card: ApprovalRequest) -> EditModal:
        if (tool := self._definition.tools.get(card.tool)) is None:
            raise ClickRefused(_TOOL_CHANGED)
        edit_modal = EditModal(card, tool, self._definition.settings)
        if not edit_modal.inputs:
            raise ClickRefused("This request has nothing to edit.")
        return edit_modal


def _denial(card: ApprovalRequest) -> Block:
    hint = "I read this, and the card shows it."
    reason = controls.labelled("reason", "Reason", controls.text_box(multiline=True), hint=hint)
    return controls.modal("Deny with a reason", [headline(card), reason], "Deny")
