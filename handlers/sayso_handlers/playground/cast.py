"""The playground's people, groups, apps and channels: its own, and those that a config names."""

from dataclasses import dataclass

from sayso.domain.ids import is_group
from sayso.settings import Settings
from sayso_handlers.doctor.roles import roles_of
from sayso_handlers.evals.made_up_ids import channel_id, channel_name, made_up_id
from sayso_handlers.standins.slack import SlackServer


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    role: str


_REGULARS = (
    Persona("U0ANA", "Ana", "requester"),
    Persona("U0BEN", "Ben", "approver"),
    Persona("U0CY", "Cy", "approver"),
    Persona("U0ADA", "Ada", "admin"),
    Persona("U0GUS", "Gus", "guest"),
)
_ROLE_BY_KEY = {  # The first that names someone is their role.
    "admins": "admin",
    "approvers": "approver",
    "require": "approver",
    "escalate_to": "backup approver",
    "users": "requester",
    "on_behalf_of": "requester",
}
_GROUP_MEMBERS = {
    "admins": ("U0ADA",),
    "approvers": ("U0BEN", "U0CY"),
    "require": ("U0BEN", "U0CY"),
    "escalate_to": ("U0ADA",),  # Someone who could not decide before.
    "users": ("U0ANA", "U0BEN", "U0CY"),
}


class Cast:
    """It only grows, since messages outlive the config that named their authors and channels."""

    def __init__(self, slack: SlackServer) -> None:
        self._slack = slack
        self.apps: dict[str, str] = {}
        """The name of each app that a trigger names, by its id."""
        self._people = {person.id: person for person in _REGULARS}
        for person in _REGULARS:
            is_admin, is_guest = person.role == "admin", person.role == "guest"
            slack.add_user(person.id, person.name, admin=is_admin, guest=is_guest)

    @property
    def people(self) -> list[Persona]:
        return list(self._people.values())

    def add_channel(self, key: str) -> None:
        self._slack.add_channel(channel_id(key), channel_name(key))

    def add_those_named_in(self, settings: Settings) -> None:
        for key, channel in settings.channels.items():
            self.add_channel(key)
            for trigger in channel.triggers:
                self.apps[trigger.app] = _app_name(trigger.app)
                self._slack.add_app(trigger.app, self.apps[trigger.app])
        for client in settings.clients.values():
            self.add_channel(client.channel)
        for member, keys in sorted(roles_of(settings).items()):
            if member not in {person.id for person in _REGULARS}:
                self._add_member(member, keys)

    def _add_member(self, member: str, keys: set[str]) -> None:
        people = sorted({person for key in keys for person in _GROUP_MEMBERS.get(key, ())})
        if member.startswith("@"):
            self._slack.add_group(made_up_id("S", member[1:]), member[1:], people)
        elif is_group(member):
            self._slack.add_group(member, member.lower(), people)
        else:
            role = next(role for key, role in _ROLE_BY_KEY.items() if key in keys)
            email = member if "@" in member else None
            person = Persona(made_up_id("U", member) if email else member, member, role)
            self._people[person.id] = person
            # Not a workspace admin, so that it is the config that gives them their standing.
            self._slack.add_user(person.id, person.name, email=email)


def _app_name(id: str) -> str:
    """A made-up id, such as A0MONITOR, spells one."""
    return id[2:].title() if id[2:].isalpha() else id
