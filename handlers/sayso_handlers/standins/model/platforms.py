"""How the clouds and local servers differ from Anthropic's own API."""

from dataclasses import replace
from typing import Literal

from sayso_handlers.standins.values import Json

from .catalog import UNBOUND, ModelLimits, find_model
from .steps import ApiError
from .wire import Rejection

Platform = Literal["anthropic", "bedrock", "vertex", "foundry", "llama.cpp", "vllm"]

LOCAL = ("llama.cpp", "vllm")
LOCAL_MODEL = "local-model"
_SEARCH_TOOLS = {
    "anthropic": ("web_search_20260318", "web_search_20250305"),
    "vertex": ("web_search_20250305",),
}


def model_on(platform: Platform, id: str) -> ModelLimits:
    if platform in LOCAL and id == LOCAL_MODEL:
        return replace(UNBOUND, thinking_types=("disabled",))
    if platform in LOCAL or (platform == "bedrock") != id.startswith("anthropic."):
        raise Rejection(f"model: {id}", 404, "not_found_error")
    return find_model(id.removeprefix("anthropic."))


def check_features(platform: Platform, body: Json) -> None:
    if platform in ("bedrock", "foundry") and "format" in body.get("output_config", {}):
        raise Rejection("output_config.format: Extra inputs are not permitted")
    for index, tool in enumerate(body.get("tools", [])):
        kind = tool.get("type", "")
        if kind.startswith("web_search") and kind not in _SEARCH_TOOLS.get(platform, ()):
            raise Rejection(f"tools.{index}: the tool type {kind!r} is not supported here")


def overflow(platform: Platform, tokens: int, max_tokens: int, window: int) -> ApiError | None:
    """Each has its own error. vLLM also keeps room for the whole of the longest reply."""
    if platform == "vllm" and tokens + max_tokens > window:
        message = f"This model's maximum context length is {window} tokens."
        return ApiError(400, "BadRequestError", message)
    if tokens <= window:
        return None
    if platform == "llama.cpp":
        return ApiError(400, "exceed_context_size_error", "the request does not fit")
    raise Rejection(f"prompt is too long: {tokens} tokens > {window} maximum")
