"""A row of the rehearsal's table."""

from dataclasses import dataclass

from sayso_handlers.doctor.findings import Finding

REPORT_IT = "Sayso has assumed something wrongly. Please send its maintainers the `--report` file."


@dataclass(frozen=True)
class Observation(Finding):
    """Its message and remedy hold only our own words, figures and error codes."""

    remedy: str = ""
    detail: str = ""
    """What may name a place or quote a server. It is printed, and left out of the report."""
