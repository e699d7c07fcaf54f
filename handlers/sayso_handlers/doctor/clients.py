"""Whether each client has anything to ask for, and anyone to ask."""

from collections.abc import Iterator, Sequence

from sayso.agent.definition.definition import Definition
from sayso.settings.errors import key_path
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.grants import possible_grants
from sayso_handlers.doctor.places import Place


def check_clients(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    for place in places:
        for client in place.clients:
            key = key_path("clients", client)
            its = [g for g in possible_grants(definition, place) if g.tool.client == client]
            stuck = sorted({grant.tool.name for grant in its if grant.lacks_approvers})
            on = sorted({grant.tool.name for grant in its if grant.effect != "off"})
            if stuck:
                problem = f"{key}: nobody can approve {', '.join(stuck)}, so it is refused."
                yield Finding("fail", "clients", f"{problem} Name `approvers` in its channel.")
            elif on:
                yield Finding("ok", "clients", f"{key}: {', '.join(on)}")
            else:
                advice = f'Name one exactly, as in tools = {{ {client}__deploy = "ask" }}.'
                yield Finding("warn", "clients", f"{key} has no action on in its channel. {advice}")
