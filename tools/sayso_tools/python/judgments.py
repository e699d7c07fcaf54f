"""`@judgment`: one typed question to a model, with a validated answer."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import BaseModel, create_model
from pydantic_core import to_json

from sayso_tools.contract import ToolContext, host_of
from sayso_tools.host import JudgmentRequest
from sayso_tools.python.decorator import ToolDefinitionError
from sayso_tools.support.calling import briefly
from sayso_tools.support.side_loop import at_home

P = ParamSpec("P")
T = TypeVar("T")


class Judgment(Generic[P, T]):
    def __init__(self, function: Callable[P, T], model: str | None = None) -> None:
        self.name = function.__name__
        self._model = model
        self._signature = inspect.signature(function)
        self._question = inspect.getdoc(function) or ""
        answer = get_type_hints(function, include_extras=True).get("return")
        if not self._question or answer in (None, type(None)):
            raise ToolDefinitionError(
                f"Judgment {self.name}: give it a docstring, which is the question, and a return "
                "type, which is the answer's"
            )
        # The API wants an object, so any other answer travels inside one.
        self._is_wrapped = not (inspect.isclass(answer) and issubclass(answer, BaseModel))
        self._answer: type[BaseModel] = (
            create_model("Answer", answer=(answer, ...)) if self._is_wrapped else answer
        )
        self._schema = self._answer.model_json_schema()

    async def __call__(self, ctx: ToolContext, /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Ask from inside a tool. Raises ToolError if there is no valid answer."""
        if type(ctx) is not ToolContext:
            raise TypeError(
                f"Pass the tool's ctx first. In a skill, use ctx.judge(KEY, {self.name}, …)."
            )
        request = self.request(*args, **kwargs)
        return self.read(await at_home(lambda: host_of(ctx).judge(request)))

    def request(self, *args: P.args, **kwargs: P.kwargs) -> JudgmentRequest:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        facts = to_json(bound.arguments).decode()
        return JudgmentRequest(
            self.name, self._question, facts, self._schema, self._model, self._check
        )

    def _check(self, text: str) -> None:
        briefly(partial(self.read, text), ValueError)

    def read(self, text: str) -> T:
        parsed: Any = self._answer.model_validate_json(text)
        answer: T = parsed.answer if self._is_wrapped else parsed
        return answer


@overload
def judgment(function: Callable[P, T], /) -> Judgment[P, T]: ...
@overload
def judgment(*, model: str | None = None) -> Callable[[Callable[P, T]], Judgment[P, T]]: ...
def judgment(function: Callable[..., Any] | None = None, /, *, model: str | None = None) -> Any:
    """Make a question of a function without a body.

    Its docstring is the question, its parameters are the facts, and it returns the answer's type.

    Args:
        model: The default is the channel's `review_model`.
    """
    return Judgment(function, model) if function else partial(Judgment, model=model)
