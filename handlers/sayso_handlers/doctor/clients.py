"""Whether each client has anything to ask for, and anyone to ask."""

from collections.abc import Iterator, Sequence

from sayso.agent.definition.definition import Definition
from sayso.settings.errors import key_path
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.permissions import possible_permissions
from sayso_handlers.doctor.places import Place


def check_clients(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    for place in places:
        for client in place.clients:
            key = key_path("clients", client)
            possible = possible_permissions(definition, place)
            its = [each for each in possible if each.tool.client == client]
            stuck = sorted({each.tool.name for each in its if each.lacks_approvers})
            on = sorted({each.tool.name for each in its if each.effect != "off"})
            if stuck:
                problem = f"{key}: nobody can approve {', '.join(stuck)}, so it is refused."
                yield Finding("fail", "clients", f"{problem} Name `approvers` in its channel.")
            elif on:
                yield Finding("ok", "clients", f"{key}: {', '.join(on)}")
            else:
                advice = f'Name one exactly, as in tools = {{ {client}__deploy = "ask" }}.'
                yield Finding("warn", "clients", f"{key} has no action on in its channel. {advice}")
