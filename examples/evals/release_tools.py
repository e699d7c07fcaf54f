"""A scenario uses these tools' names, schemas and risks. Their bodies never run in one."""

from sayso import tool


@tool(risk="read")
def service_status(service: str) -> str:
    """Say which version of a service is live, and whether it is healthy."""
    return f"{service} 1.3 is healthy."


@tool(risk="write")
def deploy(service: str, version: str) -> str:
    """Roll a version of a service out to production."""
    return f"{service} {version} is live."
