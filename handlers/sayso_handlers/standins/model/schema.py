"""The shape of a request. Anything not described here is rejected."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from sayso_handlers.standins.values import Filled, Json

from .wire import Rejection, as_blocks

CallId = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]+$")]
ToolName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]{1,128}$")]
ByType = Field(discriminator="type")
OrString = BeforeValidator(as_blocks)


class ApiShape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("*")
    @classmethod
    def reject_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("must be left out, not null")
        return value


class CacheControl(ApiShape):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] | None = None


class Cacheable(ApiShape):
    cache_control: CacheControl | None = None


class TextBlock(Cacheable):
    type: Literal["text"]
    text: str
    citations: list[Json] | None = None

    @field_validator("text")
    @classmethod
    def reject_blank(cls, text: str) -> str:
        if not text:
            raise ValueError("a text block must be non-empty")
        if text.isspace():
            raise ValueError("a text block needs non-whitespace text")
        return text


class ImageData(ApiShape):
    type: Literal["base64"]
    media_type: Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
    data: Annotated[Filled, Field(max_length=10 * 1024 * 1024)]


class PdfData(ApiShape):
    type: Literal["base64"]
    media_type: Literal["application/pdf"]
    data: Filled


class TextData(ApiShape):
    type: Literal["text"]
    media_type: Literal["text/plain"]
    data: Filled


class UrlSource(ApiShape):
    type: Literal["url"]
    url: Filled


class PictureBlock(Cacheable):
    type: Literal["image"]
    source: Annotated[ImageData | UrlSource, ByType]


class Document(Cacheable):
    type: Literal["document"]
    source: Annotated[PdfData | TextData | UrlSource, ByType]
    title: Filled | None = None
    context: Filled | None = None
    citations: Json | None = None


class ToolResultBlock(Cacheable):
    type: Literal["tool_result"]
    tool_use_id: CallId
    content: (
        Annotated[list[Annotated[TextBlock | PictureBlock | Document, ByType]], OrString] | None
    ) = None
    is_error: bool | None = None


class ToolUse(Cacheable):
    type: Literal["tool_use", "server_tool_use"]
    id: CallId
    name: Filled
    input: Json
    caller: Json | None = None


class ServerToolResult(Cacheable):
    type: Literal["web_search_tool_result", "web_fetch_tool_result"]
    tool_use_id: CallId
    content: Json | list[Json]
    caller: Json | None = None


class Thinking(ApiShape):
    type: Literal["thinking"]
    thinking: str
    signature: str


class RedactedThinking(ApiShape):
    type: Literal["redacted_thinking"]
    data: str


UserBlock = Annotated[TextBlock | PictureBlock | Document | ToolResultBlock, ByType]
AssistantBlock = Annotated[
    TextBlock | ToolUse | ServerToolResult | Thinking | RedactedThinking, ByType
]


class UserMessage(ApiShape):
    role: Literal["user"]
    content: Annotated[list[UserBlock], OrString]


class AssistantMessage(ApiShape):
    role: Literal["assistant"]
    content: Annotated[list[AssistantBlock], OrString]


class SystemMessage(ApiShape):
    role: Literal["system"]
    content: Annotated[list[TextBlock], OrString]


ApiMessage = Annotated[UserMessage | AssistantMessage | SystemMessage, Field(discriminator="role")]


class CustomTool(Cacheable):
    type: Literal["custom"]
    name: ToolName
    input_schema: Json
    description: str | None = None
    input_examples: list[Json] | None = None
    strict: bool | None = None
    defer_loading: bool | None = None
    eager_input_streaming: bool | None = None


class ServerTool(Cacheable):
    type: Literal["web_search_20260318", "web_search_20250305", "web_fetch_20260318"]
    name: Literal["web_search", "web_fetch"]
    max_uses: Annotated[int, Field(ge=1)] | None = None
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    allowed_callers: list[Filled] | None = None


def custom_by_default(tool: object) -> object:
    return {"type": "custom", **tool} if isinstance(tool, dict) else tool


ApiTool = Annotated[CustomTool | ServerTool, ByType, BeforeValidator(custom_by_default)]


class ToolChoice(ApiShape):
    type: Literal["auto", "none", "any", "tool"]
    name: ToolName | None = None
    disable_parallel_tool_use: bool | None = None


class BlockBinding(ApiShape):
    prefix_mismatch_behavior: Literal["error", "drop_block"]


class ThinkingConfig(ApiShape):
    type: Literal["adaptive", "between_tools", "enabled", "disabled"]
    display: Literal["omitted", "summarized"] | None = None
    budget_tokens: Annotated[int, Field(ge=1024)] | None = None
    block_binding: BlockBinding | None = None


class OutputFormat(ApiShape):
    type: Literal["json_schema"]
    json_schema: Json = Field(alias="schema")


class OutputConfig(ApiShape):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: OutputFormat | None = None


class Metadata(ApiShape):
    user_id: Annotated[str, Field(max_length=512)] | None = None


class Body(Cacheable):
    model: str
    max_tokens: Annotated[int, Field(ge=1)]
    messages: Annotated[list[ApiMessage], Field(min_length=1)]
    system: Annotated[list[TextBlock], OrString] | None = None
    tools: list[ApiTool] | None = None
    tool_choice: ToolChoice | None = None
    thinking: ThinkingConfig | None = None
    output_config: OutputConfig | None = None
    stop_sequences: list[Filled] | None = None
    stream: bool | None = None
    metadata: Metadata | None = None
    diagnostics: Json | None = None
    inference_geo: str | None = None
    service_tier: Literal["auto", "standard_only"] | None = None
    speed: Literal["standard", "fast"] | None = None


def check_shape(body: Json) -> None:
    try:
        Body.model_validate(body)
    except ValidationError as error:
        problem = error.errors()[0]
        path = ".".join(map(str, problem["loc"]))
        raise Rejection(f"{path}: {problem['msg'].removeprefix('Value error, ')}") from None
