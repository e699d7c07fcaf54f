"""Who may use the bot, decide on a card or steer a run."""

from collections.abc import Collection

from sayso.domain.directory import Person


def refusal(person: Person | None, *, allow_guests: bool) -> str | None:
    """Why the bot will not act for this person, if it will not. None is a failed lookup."""
    if person is None:
        return "I couldn't look up your account, so I did nothing. Please try again."
    if not person.is_active:
        return "Your account is deactivated, so I did nothing."
    if person.is_guest and not allow_guests:
        return (
            "I don't act for guests or people from other organisations here. "
            "An admin can allow that."
        )
    return None


def may_steer(user: str, requesters: Collection[str], *, oversees: bool) -> bool:
    """Stop, Continue and `!` commands. `oversees`: they are an admin, or an approver there."""
    return oversees or user in requesters
