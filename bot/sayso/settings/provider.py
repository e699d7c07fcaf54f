"""[provider]: whose service runs the models, and what that service lacks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sayso_tools.support.config import Table, Text

CLOUD_SECRETS = (
    *("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("ANTHROPIC_AWS_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"),
)
"""The SDK's clients read these by themselves."""


class Provider(Table):
    name: Literal["anthropic", "bedrock", "vertex", "foundry", "local"] = "anthropic"
    region: Text | None = None
    project: Text | None = None
    resource: Text | None = None
    workspace_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")] | None = None
    url: Text | None = None
    key: Text | None = Field(default=None, repr=False)
    images: bool | None = None

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.name == "local" and not self.url:
            raise ValueError('a local server needs its `url`, such as "http://localhost:8080"')
        return self

    @property
    def can_search(self) -> bool:
        return self.name in ("anthropic", "vertex")

    @property
    def enforces_schemas(self) -> bool:
        return self.name in ("anthropic", "vertex")

    @property
    def reads_pdfs(self) -> bool:
        return self.name != "local"

    @property
    def reads_images(self) -> bool:
        return self.name != "local" if self.images is None else self.images

    def has_all_of_claude(self, model: str) -> bool:
        """Whether this model being there means that Anthropic's others are too."""
        return self.name not in ("foundry", "local") and "claude" in model

    def id_of(self, model: str) -> str:
        is_unprefixed = self.name == "bedrock" and model.startswith("claude-")
        return f"anthropic.{model}" if is_unprefixed else model
