"""How work under way looks."""

from sayso.domain.notices import Progress
from sayso_handlers.slack.text.escaping import reveal, shorten
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import Block, SlackMessage, actions, context, inert

_OVER = "I worked on this for a while."


def progress(going: Progress) -> list[SlackMessage]:
    if going.is_over:
        return [SlackMessage(_OVER, [context(_OVER)])]
    text = f"{inert(going.activity)}…"
    plan = [_plan(going)] if going.plan else []
    stop = actions(buttons.stop(going.run_id))
    return [SlackMessage(text, [*plan, context(f":hourglass_flowing_sand: {text}"), stop])]


def fallbacks(page: SlackMessage) -> list[SlackMessage]:
    """Stop must be there, even where Slack will not draw a plan."""
    plain = [block for block in page.blocks if block["type"] != "plan"]
    return [SlackMessage(page.text, plain)] if plain != page.blocks else []


def _plan(going: Progress) -> Block:
    def status(number: int) -> str:
        if number == going.steps_done:
            return "in_progress"
        return "complete" if number < going.steps_done else "pending"

    tasks = [
        {
            "type": "task_card",
            "task_id": str(number),
            "title": shorten(reveal(step), 130).strip() or "…",
            "status": status(number),
        }
        for number, step in enumerate(going.plan)
    ]
    return {"type": "plan", "title": "My plan", "tasks": tasks}
