"""The shape of a request. Anything not described here is rejected."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from .wire import Json, Rejection, as_blocks

Filled = Annotated[str, Field(min_length=1)]
CallId = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]+$")]
ToolName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]{1,128}$")]
ByType = Field(discriminator="type")
OrString = BeforeValidator(as_blocks)


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("*")
    @classmethod
    def reject_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("must be left out, not null")
        return value


class CacheControl(Shape):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] | None = None


class Cacheable(Shape):
    cache_control: CacheControl | None = None


class Text(Cacheable):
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


class ImageData(Shape):
    type: Literal["base64"]
    media_type: Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
    data: Annotated[Filled, Field(max_length=10 * 1024 * 1024)]


class PdfData(Shape):
    type: Literal["base64"]
    media_type: Literal["application/pdf"]
    data: Filled


class TextData(Shape):
    type: Literal["text"]
    media_type: Literal["text/plain"]
    data: Filled


class UrlSource(Shape):
    type: Literal["url"]
    url: Filled


class Image(Cacheable):
    type: Literal["image"]
    source: Annotated[ImageData | UrlSource, ByType]


class Document(Cacheable):
    type: Literal["document"]
    source: Annotated[PdfData | TextData | UrlSource, ByType]
    title: Filled | None = None
    context: Filled | None = None
    citations: Json | None = None


class ToolResult(Cacheable):
    type: Literal["tool_result"]
    tool_use_id: CallId
    content: Annotated[list[Annotated[Text | Image | Document, ByType]], OrString] | None = None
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


class Thinking(Shape):
    type: Literal["thinking"]
    thinking: str
    signature: str


class RedactedThinking(Shape):
    type: Literal["redacted_thinking"]
    data: str


UserBlock = Annotated[Text | Image | Document | ToolResult, ByType]
AssistantBlock = Annotated[Text | ToolUse | ServerToolResult | Thinking | RedactedThinking, ByType]


class UserMessage(Shape):
    role: Literal["user"]
    content: Annotated[list[UserBlock], OrString]


class AssistantMessage(Shape):
    role: Literal["assistant"]
    content: Annotated[list[AssistantBlock], OrString]


class SystemMessage(Shape):
    role: Literal["system"]
    content: Annotated[list[Text], OrString]


Message = Annotated[UserMessage | AssistantMessage | SystemMessage, Field(discriminator="role")]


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
    type: Literal["web_search_20260318", "web_fetch_20260318"]
    name: Literal["web_search", "web_fetch"]
    max_uses: Annotated[int, Field(ge=1)] | None = None
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    allowed_callers: list[Filled] | None = None


def custom_by_default(tool: object) -> object:
    return {"type": "custom", **tool} if isinstance(tool, dict) else tool


Tool = Annotated[CustomTool | ServerTool, ByType, BeforeValidator(custom_by_default)]


class ToolChoice(Shape):
    type: Literal["auto", "none", "any", "tool"]
    name: ToolName | None = None
    disable_parallel_tool_use: bool | None = None


class BlockBinding(Shape):
    prefix_mismatch_behavior: Literal["error", "drop_block"]


class ThinkingConfig(Shape):
    type: Literal["adaptive", "between_tools", "enabled", "disabled"]
    display: Literal["omitted", "summarized"] | None = None
    budget_tokens: Annotated[int, Field(ge=1024)] | None = None
    block_binding: BlockBinding | None = None


class OutputFormat(Shape):
    type: Literal["json_schema"]
    json_schema: Json = Field(alias="schema")


class OutputConfig(Shape):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: OutputFormat | None = None


class Metadata(Shape):
    user_id: Annotated[str, Field(max_length=512)] | None = None


class Body(Cacheable):
    model: str
    max_tokens: Annotated[int, Field(ge=1)]
    messages: Annotated[list[Message], Field(min_length=1)]
    system: Annotated[list[Text], OrString] | None = None
    tools: list[Tool] | None = None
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
