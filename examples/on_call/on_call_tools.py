"""What the on-call agent can do."""

from typing import Literal

import fake_cloud as cloud

from sayso import Pending, tool

Service = Literal["checkout", "search"]


@tool(risk="read", describe=lambda service: f"Read the logs of {service}")
def read_logs(service: Service) -> str:
    """Show a service's latest releases and errors."""
    return cloud.logs(service)


@tool(risk="read", describe=lambda service: f"Check the error rate of {service}")
def error_rate(service: Service) -> str:
    """Say how many of a service's requests fail just now."""
    return f"{cloud.error_rate(service):.1%} of requests fail."


def pipeline(service: Service, release: int, state: str) -> str | None:
    """Sayso calls this until it returns something, across restarts too."""
    return f"{service} is on release {release}." if cloud.has_finished(state) else None


@tool(
    risk="write",
    poll=pipeline,
    describe=lambda service, release: f"Roll {service} back to release {release}",
)
def roll_back(service: Service, release: int) -> str:
    """Put an earlier release of a service back in production."""
    job = cloud.start_deploy(service, release)
    raise Pending("The pipeline is running.", state=job, timeout="15m", poll_every="1s")
