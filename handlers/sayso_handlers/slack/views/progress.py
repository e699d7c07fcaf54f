"""How work under way looks."""

from sayso.domain.notices import Progress
from sayso.domain.transitions import StopReason
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import SlackMessage, actions, context, counted, inert
from sayso_handlers.slack.views.working_state import checklist


def progress(going: Progress) -> list[SlackMessage]:
    count = f" · {counted(going.actions, 'action')}" if going.actions else ""
    plan = checklist(going.plan, going.steps_done)
    if going.stop_reason:
        words = {
            StopReason.DONE: "Finished",
            StopReason.STOPPED: "Stopped",
            StopReason.ESCALATED: "Handed over",
        }
        text = words.get(going.stop_reason, "Ended unfinished") + count
        return [SlackMessage(text, [context(text), *plan])]
    text = f"{inert(going.activity)}…{count}"
    stop = actions(buttons.stop(going.run_id))
    return [SlackMessage(text, [context(f":hourglass_flowing_sand: {text}"), *plan, stop])]
