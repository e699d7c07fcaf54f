"""How questions look, and the modal for one that has fields."""

from sayso.domain.notices import FormField, Question
from sayso.domain.transitions import WaitState
from sayso_handlers.slack.text.escaping import defuse, shorten, width
from sayso_handlers.slack.views import buttons, controls
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    actions,
    context,
    literal,
    mention,
    paragraph,
    preview,
    rich,
)
from sayso_handlers.slack.views.outcome_line import outcome_line
from sayso_tools.support.amounts import plain_number
from sayso_tools.support.words import in_words

_BUTTON_LABEL = 30  # Slack takes 75, but shows about this much.
_OPTION_LABEL = 75


def question(asked: Question) -> list[SlackMessage]:
    if asked.standing.state is not WaitState.OPEN:
        return [
            SlackMessage(preview(asked.text), [_text(asked.text), outcome_line(asked.standing)])
        ]
    if asked.fields:
        offer, how = [actions(buttons.answer(asked.wait_id))], "fill in the form, or reply"
    elif not asked.takes_replies:
        offer, how = _options(asked), "please pick one"
    elif asked.options:
        offer, how = _options(asked), f"pick {'any' if asked.multiple else 'one'}, or reply"
    else:
        offer, how = [], "please reply"
    people = mention(*asked.people) or "Anyone"
    where = " in this thread" if asked.takes_replies else ""
    blocks = [_text(asked.text), *offer, context(f"{people}, {how}{where}.")]
    return [SlackMessage(f"{people} {preview(asked.text)}", blocks)]


def _options(asked: Question) -> list[Block]:
    labels = [" ".join(option.split()) for option in asked.options]
    longest = max(width(defuse(label)) for label in labels)
    in_full = []
    if longest > _OPTION_LABEL:
        numbered = [f"{number}. {label}" for number, label in enumerate(labels, start=1)]
        in_full = [_text("\n".join(numbered))]
        labels = [shorten(defuse(label), _OPTION_LABEL - 1) for label in numbered]
    if asked.multiple:
        return [
            *in_full,
            actions(buttons.checkboxes(labels)),
            actions(buttons.submit(asked.wait_id)),
        ]
    offer = buttons.choices if longest <= _BUTTON_LABEL else buttons.radios
    return [*in_full, actions(offer(asked.wait_id, labels))]


def _text(text: str) -> Block:
    return rich(paragraph(literal(text)))


def form(asked: Question) -> Block:
    inputs = [
        controls.labelled(f"field:{number}", _label(field), _control(field))
        for number, field in enumerate(asked.fields)
    ]
    return controls.modal("Answer", [_text(asked.text), *inputs], "Submit")


def _label(field: FormField) -> str:
    return in_words(field.name) if field.name.isidentifier() else field.name


def _control(field: FormField) -> Block:
    match field.type:
        case "date":
            return {"type": "datepicker"}
        case "person":
            return {"type": "users_select"}
        case "select" if field.options:
            return controls.select(field.options)
    return controls.text_box()


def read_form(asked: Question, entries: controls.Entries) -> dict[str, str]:
    """Raises Mistakes."""
    values, mistakes = {}, {}
    for number, field in enumerate(asked.fields):
        entry = entries[block_id := f"field:{number}"]
        if field.type == "select" and field.options:
            entry = field.options[int(entry)]
        elif field.type == "number" and (entry := plain_number(entry)) is None:
            mistakes[block_id] = controls.NOT_A_NUMBER
        values[field.name] = entry
    if mistakes:
        raise controls.Mistakes(mistakes)
    return values
