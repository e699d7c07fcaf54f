"""The models on offer, and how they differ."""

from dataclasses import dataclass, replace

from sayso_handlers.standins.values import Json

from .wire import Rejection


@dataclass(frozen=True)
class ModelLimits:
    context_window: int = 1_000_000
    max_tokens: int = 128_000
    min_cached_tokens: int = 512
    # Images in a request, and likewise PDF pages.
    max_media: int = 600
    # The first is what a request gets when it names none.
    thinking_types: tuple[str, ...] = ("adaptive",)
    binds_thinking: bool = True
    allows_forced_tool: bool = False
    allows_system_messages: bool = True

    def thinking_type(self, body: Json) -> str:
        return str((body.get("thinking") or {}).get("type", self.thinking_types[0]))

    def thinks(self, body: Json) -> bool:
        return self.thinking_type(body) != "disabled" and not forces_tool(body)


CURRENT = ModelLimits()
OPTIONAL_THINKING = ModelLimits(thinking_types=("adaptive", "disabled"), allows_forced_tool=True)
UNBOUND = replace(OPTIONAL_THINKING, binds_thinking=False)

MODELS = {
    "claude-sonnet-5-6": CURRENT,
    "claude-opus-5-6": CURRENT,
    "claude-fable-5-2": CURRENT,
    "claude-opus-5-5": CURRENT,
    "claude-sonnet-5-5": ModelLimits(thinking_types=("adaptive", "between_tools")),
    "claude-haiku-5-5": OPTIONAL_THINKING,
    "claude-opus-5": UNBOUND,
    "claude-sonnet-5": replace(UNBOUND, min_cached_tokens=1024, allows_system_messages=False),
    "claude-haiku-4-5": replace(
        UNBOUND,
        context_window=200_000,
        max_tokens=64_000,
        max_media=100,
        min_cached_tokens=4096,
        thinking_types=("disabled", "enabled"),
        allows_system_messages=False,
    ),
}


def find_model(id: str) -> ModelLimits:
    if id not in MODELS:
        raise Rejection(f"model: {id}", 404, "not_found_error")
    return MODELS[id]


def forces_tool(body: Json) -> bool:
    return (body.get("tool_choice") or {}).get("type") in ("any", "tool")
