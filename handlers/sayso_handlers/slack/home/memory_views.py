"""How the memory modal looks: one channel's facts, and the form that edits one."""

from sayso.domain.ids import is_dm
from sayso.facade.memory import MAX_FACT_CHARACTERS, FactLine, Page
from sayso_handlers.slack.home.pieces import (
    Position,
    channel_picker,
    confirmed,
    pager,
    search_box,
    step,
    warning,
)
from sayso_handlers.slack.text.escaping import reveal
from sayso_handlers.slack.views.blocks import (
    Block,
    actions,
    button,
    context,
    mention,
    place,
    quoted,
    rich,
    section,
    when,
)
from sayso_handlers.slack.views.controls import labelled, text_box


class MemoryPosition(Position, frozen=True):
    fact: str = ""
    revision: int = 0
    """Of the fact that the form was drawn from."""


def listing(at: MemoryPosition, page: Page[FactLine] | None, problem: str = "") -> Block:
    """Without a page, it only offers the choice of a channel."""
    choices = [channel_picker("memory:channel", at.channel), button("My DM", "memory:dm")]
    blocks = [
        *warning(problem),
        section("Choose a channel that you are in, to see what I remember there."),
        # Under the same id, the picker would go on showing a channel above the DM's facts.
        actions(choices) | {"block_id": "dm" if is_dm(at.channel) else "channel"},
        search_box("Find a fact", at),
    ]
    if page:
        first, at = page.number * page.SIZE, at.but(page=page.number)
        extent = f"Facts {first + 1} to {first + len(page.lines)} of {page.total}"
        blocks.append(context(f"{extent if page.lines else 'No facts'} in {place(at.channel)}."))
        for fact in page.lines:
            blocks += [*_fact(fact), _controls(fact)]
        blocks += pager("memory:page", page.number, page.SIZE, page.total)
    return step("memory", "Memory", at.but(fact=""), blocks, "Search")


def form(at: MemoryPosition, fact: FactLine, text: str, problem: str = "") -> Block:
    entry = text_box(text[:MAX_FACT_CHARACTERS], multiline=True, limit=MAX_FACT_CHARACTERS)
    hint = "Saving endorses this. Every thread there will take it as true."
    blocks = [
        *warning(problem),
        *_fact(fact),
        labelled("text", "Fact", entry, hint=hint),
        actions([button("Back", "memory:back")]),
    ]
    at = at.but(fact=fact.id, revision=fact.revision)
    return step("memory", "Edit a fact", at, blocks, "Save")


def _fact(fact: FactLine) -> list[Block]:
    endorsed = f"Endorsed by {mention(*fact.endorsed_by)}, {when(fact.endorsed_at)}"
    return [rich(quoted(reveal(fact.text))), context(endorsed)]


def _controls(fact: FactLine) -> Block:
    remove = button("Remove", "memory:remove", f"{fact.id}:{fact.revision}")
    controls = [button("Edit", "memory:edit", fact.id), confirmed(remove, "I will forget this.")]
    return actions(controls) | {"block_id": f"fact:{fact.id}"}
