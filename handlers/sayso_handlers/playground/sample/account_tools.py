"""A result that only one person may see. No password is really changed."""

from secrets import token_urlsafe

from sayso import Private, tool


@tool(risk="write", describe=lambda: "Reset the till password")
def reset_password() -> Private:
    """Give whoever asks a new password for the till."""
    return Private(token_urlsafe(12), model_sees="I sent you the new password by DM.")
