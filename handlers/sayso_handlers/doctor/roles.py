"""In what capacity the config names each person and group."""

from sayso.settings import Settings
from sayso.settings.members import map_members


def roles_of(settings: Settings) -> dict[str, set[str]]:
    """Each member, with the keys that name it, such as `admins`, `require` or `users`."""
    roles: dict[str, set[str]] = {}

    def note(member: str, key: str) -> str:
        roles.setdefault(member, set()).add(key.rpartition(".")[2])
        return member

    map_members(settings, note)
    return roles
