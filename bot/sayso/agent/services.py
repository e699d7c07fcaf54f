"""What intake and the loop's steps reach the world through."""

from dataclasses import dataclass, field

from sayso.agent.approval.lookups import FactFinder
from sayso.agent.definition.definition import Definition
from sayso.agent.gaps import Gaps
from sayso.domain.directory import Directory
from sayso.model.client import Model
from sayso.redaction import Redactor


@dataclass(frozen=True)
class Services:
    definition: Definition
    model: Model
    directory: Directory
    fact_finder: FactFinder
    gaps: Gaps = field(default_factory=Gaps)

    @property
    def redactor(self) -> Redactor:
        return self.definition.redactor
