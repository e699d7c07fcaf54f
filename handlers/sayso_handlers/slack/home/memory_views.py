"""How the memory modal looks: one channel's facts, and the form that edits one."""

from pydantic import BaseModel

from sayso.memory import MAX_FACT_CHARACTERS, FactLine, Page
from sayso_handlers.slack.blocks import (
    Block,
    actions,
    code,
    context,
    mention,
    place,
    plain,
    quoted,
    rich,
    section,
    when,
)
from sayso_handlers.slack.escaping import reveal
from sayso_handlers.slack.home.pieces import (
    button,
    channel_picker,
    confirmed,
    field,
    modal,
    pager,
    warning,
)


class Position(BaseModel, frozen=True):
    """It travels in the view, so any replica can take the next step."""

    channel: str = ""
    query: str = ""
    page: int = 0
    fact: str = ""
    revision: int = 0
    """Of the fact that the form was drawn from."""

    def but(self, **changes: object) -> "Position":
        return self.model_copy(update=changes)


def listing(at: Position, page: Page[FactLine] | None, problem: str = "") -> Block:
    """Without a page, it only offers the choice of a channel."""
    choices = [channel_picker("memory:channel", at.channel), button("My DM", "memory:dm")]
    search = {"type": "plain_text_input", "initial_value": at.query, "max_length": 100}
    blocks = [
        *warning(problem),
        section("Choose a channel that you are in, to see what I remember there."),
        actions(choices) | {"block_id": "channel"},
        field("search", "Find a fact", search),
    ]
    if page:
        first, at = page.number * page.SIZE, at.but(page=page.number)
        extent = f"Facts {first + 1} to {first + len(page.lines)} of {page.total}"
        blocks.append(context(f"{extent if page.lines else 'No facts'} in {place(at.channel)}."))
        for fact in page.lines:
            blocks += [*_fact(fact), _controls(fact)]
        blocks += pager("memory:page", page.number, page.SIZE, page.total)
    return _view("Memory", at.but(fact=""), blocks, "Search")


def form(at: Position, fact: FactLine, text: str, problem: str = "") -> Block:
    entry = {"type": "plain_text_input", "multiline": True, "max_length": MAX_FACT_CHARACTERS}
    entry["initial_value"] = text[:MAX_FACT_CHARACTERS]
    hint = "Saving endorses this. Every thread there will take it as true."
    blocks = [
        *warning(problem),
        *_fact(fact),
        field("text", "Fact", entry, hint) | {"optional": False},
        actions([button("Back", "memory:back")]),
    ]
    return _view("Edit a fact", at.but(fact=fact.id, revision=fact.revision), blocks, "Save")


def _fact(fact: FactLine) -> list[Block]:
    endorsed = f"Endorsed by {mention(*fact.endorsed_by)}, {when(fact.endorsed_at)}"
    return [rich(quoted(reveal(fact.text))), context(f"{endorsed} · {code(fact.name)}")]


def _controls(fact: FactLine) -> Block:
    remove = button("Remove", "memory:remove", f"{fact.id}:{fact.revision}")
    controls = [button("Edit", "memory:edit", fact.id), confirmed(remove, "I will forget this.")]
    return actions(controls) | {"block_id": f"fact:{fact.id}"}


def _view(title: str, at: Position, blocks: list[Block], submit: str) -> Block:
    state = {"callback_id": "memory", "private_metadata": at.model_dump_json()}
    return modal(title, blocks) | state | {"submit": plain(submit)}
