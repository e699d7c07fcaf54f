"""[provider]: whose service runs the models."""

from typing import Literal

from sayso_tools.config import Table


class Provider(Table):
    name: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
