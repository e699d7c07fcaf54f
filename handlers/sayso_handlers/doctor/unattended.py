"""Runs with no requester, whose cards only named approvers can decide."""

from collections.abc import Iterator, Sequence

from sayso.agent.definition.definition import Definition
from sayso.settings.errors import key_path
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.permissions import Permission, possible_permissions
from sayso_handlers.doctor.places import Place
from sayso_tools.builtin.schedules import SCHEDULE_TOOLS

# Such a run can neither make nor cancel a schedule, whoever would approve.
_BEYOND_THEM = {tool.name for tool in SCHEDULE_TOOLS}


def unapprovable(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    for place in places:
        if (channel := definition.settings.channels.get(place.channel)) is None:
            continue
        permissions = [*filter(_falls_to_starter, possible_permissions(definition, place))]
        asking = [each for each in permissions if each.needs_approvers]
        # In an app's run, `allow` and `guarded` act as `auto`.
        changing = [
            each for each in permissions if each.effect == "runs" and each.tool.risk != "read"
        ]
        for trigger in channel.triggers:
            starter = f"{place.label}: in a run that {trigger.app} starts"
            yield from _warn(starter, [*asking, *changing], "Name `approvers` there.")
        for name, schedule in channel.schedules.items():
            if not schedule.on_behalf_of:
                starter = f"{place.label}: in a run of {key_path('schedules', name)}"
                yield from _warn(starter, asking, "Name `approvers` there, or set `on_behalf_of`.")


def _falls_to_starter(permission: Permission) -> bool:
    return (
        permission.falls_to_starter
        and permission.tool.name not in _BEYOND_THEM
        and not permission.tool.client
    )


def _warn(where: str, permissions: Sequence[Permission], advice: str) -> Iterator[Finding]:
    if names := ", ".join(sorted({each.tool.name for each in permissions})):
        yield Finding("warn", "approvers", f"{where}, nobody can approve {names}. {advice}")
