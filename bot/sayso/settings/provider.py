"""[provider]: whose service runs the models."""

from typing import Literal

from pydantic import Field

from sayso_tools.support.config import Table, Text

CLOUD_SECRETS = (
    *("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("ANTHROPIC_AWS_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"),
)
"""The SDK's clients read these by themselves."""


class Provider(Table):
    name: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    region: Text | None = None
    project: Text | None = None
    resource: Text | None = None
    url: Text | None = None
    key: Text | None = Field(default=None, repr=False)
