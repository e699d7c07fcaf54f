"""What the policy comes to in one place. The doctor and `sayso tools` read it only through this."""

from dataclasses import dataclass
from typing import Literal

from sayso.agent.definition import Definition
from sayso.authority.modes import Gate, gate
from sayso.settings import Mode
from sayso.settings.errors import key_path
from sayso_tools.contract import Risk

Effect = Literal["off", "asks", "runs"]

_EFFECTS: dict[Gate, Effect] = {Gate.REFUSE: "off", Gate.ASK: "asks", Gate.RUN: "runs"}


@dataclass(frozen=True)
class Grant:
    name: str
    risk: Risk
    mode: Mode
    effect: Effect
    source: str | None
    entry: str | None

    @property
    def origin(self) -> str:
        if self.entry is None:
            return self.source or "nothing names it"
        return f"{self.source}.{key_path('tools', self.entry)}"


def grants_in(definition: Definition, place: str) -> list[Grant]:
    grants = []
    for name, tool in sorted(definition.tools.items()):
        setting = definition.setting(place, name)
        effect = _EFFECTS[gate(setting.mode, tool.risk, after_unknown=False)]
        grants.append(Grant(name, tool.risk, setting.mode, effect, setting.source, setting.entry))
    return grants
