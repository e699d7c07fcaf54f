from __future__ import annotations

import asyncio
import functools
import json
import subprocess
import sys
import threading
from datetime import date
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from sayso import ToolContext, ToolError, tool
from sayso_tools.python.decorator import ToolDefinitionError, make_tool, tool_of

if TYPE_CHECKING:
    from decimal import Decimal

CTX = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="call-1")


class Stage(Enum):
    TEST = "test"
    LIVE = "live"


class Ticket(BaseModel):
    title: str
    labels: set[str] = set()


def reader(function):
    return make_tool(function, risk="read")


async def call(function, **arguments):
    made = reader(function)
    return await made.run(made.validate(arguments), CTX)


def python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60, env={})


@tool(risk="write", idempotent=True, timeout="1m30s")
def deploy(service: str, ctx: ToolContext, replicas: int = 2) -> str:
    """Roll a service out.

    Takes a minute.

    Args:
        service: Its name in the catalogue.
    """
    return f"{ctx.requester} deployed {replicas} of {service}"


def test_the_schema_comes_from_the_signature_and_docstring():
    made = tool_of(deploy)
    assert (made.name, made.risk, made.idempotent, made.timeout) == ("deploy", "write", True, 90)
    assert made.description == "Roll a service out.\n\nTakes a minute."
    assert made.schema == {
        "type": "object",
        "properties": {
            "service": {"type": "string", "description": "Its name in the catalogue."},
            "replicas": {"type": "integer", "default": 2},
        },
        "required": ["service"],
        "additionalProperties": False,
    }


def test_a_tool_is_still_a_plain_function():
    assert deploy("api", CTX) == "U0ANA deployed 2 of api"


def test_a_warning_after_the_argument_list_reaches_the_model():
    def drop(table: str):
        """Drop a table.

        Args:
            table: Its name.

        Never use this during office hours.
        """

    assert "Never use this during office hours." in reader(drop).description


async def test_validated_arguments_are_json_and_arrive_as_python_values():
    def plan(day: date, ticket: Ticket, stage: Stage = Stage.TEST, size: int = Field(3, gt=0)):
        """Plan."""
        return [day.year, stage.name, sorted(ticket.labels), size]

    made = reader(plan)
    stored = made.validate({"day": "2027-01-02", "ticket": {"title": "t", "labels": [*"fedcbaa"]}})
    assert stored == {
        "day": "2027-01-02",
        "ticket": {"title": "t", "labels": [*"abcdef"]},
        "stage": "test",
        "size": 3,
    }
    result = await made.run(json.loads(json.dumps(stored)), CTX)
    assert json.loads(result) == [2027, "TEST", [*"abcdef"], 3]
    assert made.schema["$defs"]["Ticket"].keys() == {"properties", "required", "type"}
    assert "title" in made.schema["$defs"]["Ticket"]["properties"]


async def test_any_parameter_name_and_kind_works():
    def odd(json: int, /, schema: int, model_x: int, copy: int, *, _id: int, model_config: int):
        """Add."""
        return json + schema + model_x + copy + _id + model_config

    assert await call(odd, json=1, schema=2, model_x=4, copy=8, _id=16, model_config=32) == "63"


async def test_the_context_is_found_by_its_type_and_loose_annotations_are_accepted():
    def who(anything, note: str = None, caller: ToolContext | None = None) -> Decimal:  # noqa: RUF013
        """Say who asked."""
        return f"{caller.requester} {anything} {note}"

    assert await call(who, anything=[1]) == "U0ANA [1] None"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "service: Field required"),
        ({"service": "api", "replicas": "many"}, "replicas: Input should be a valid integer"),
        ({"service": "api", "ctx": {}}, "Unknown argument: ctx. It takes: service, replicas."),
        ({"service": "api", "replicas": float("nan")}, "Invalid arguments"),
        ({"service": "x", "y" * 9000: 1}, "Unknown argument: yyy"),
        (["api"], "must be a JSON object"),
    ],
)
def test_bad_arguments_get_a_short_error(arguments, message):
    with pytest.raises(ToolError, match=message) as caught:
        tool_of(deploy).validate(arguments)
    assert len(str(caught.value)) < 200


async def test_a_call_does_not_run_if_validation_would_change_it_again():
    charged = []

    def charge(cents: Annotated[int, AfterValidator(lambda amount: amount * 100)]):
        """Charge."""
        charged.append(cents)

    with pytest.raises(ToolError, match="Not run"):
        await call(charge, cents=5)
    assert charged == []


def undocumented(): ...
def starred(*names: str):
    """Do."""


def größe():
    """Do."""


def accented(größe: int):
    """Do."""


def untyped_context(ctx):
    """Do."""


def unknown_type(amount: Decimal):
    """Do."""


def opaque_type(event: threading.Event):
    """Do."""


def secret_type(key: SecretStr):
    """Do."""


def yields():
    """Do."""
    yield


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tool(deploy), "must state its risk"),
        (lambda: tool(), "must state its risk"),
        (lambda: tool(risk="safe")(starred), "'safe' is not a risk"),
        (lambda: tool(risk="read", timeout="soon")(starred), "expected a duration"),
        (lambda: tool(risk="read", idempotent="no")(starred), "True or False"),
        (lambda: reader(undocumented), "undocumented: add a docstring"),
        (lambda: reader(starred), "name each parameter"),
        (lambda: reader(größe), "would reject this name"),
        (lambda: reader(accented), "would reject the argument name 'größe'"),
        (lambda: reader(untyped_context), "annotate ctx"),
        (lambda: reader(unknown_type), "type of amount is unknown"),
        (lambda: reader(opaque_type), "cannot come from JSON .*Event"),
        (lambda: reader(secret_type), "Secret type"),
        (lambda: reader(yields), "cannot yield"),
        (lambda: reader(Ticket), "goes on a function"),
        (lambda: tool_of(functools.cache(deploy)), "above its other decorators"),
    ],
)
def test_a_mistake_in_a_definition_is_named(mistake, message):
    with pytest.raises(ToolDefinitionError, match=message):
        mistake()


class Unprintable:
    def __str__(self):
        raise SystemExit


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("plain", "plain"),
        (None, "(no result)"),
        ({"é": [1, None, date(2027, 1, 2)]}, '{"é":[1,null,"2027-01-02"]}'),
        (Ticket(title="t"), '{"title":"t","labels":[]}'),
        (b"\xff", r"b'\xff'"),
        (Unprintable(), "(a Unprintable that cannot be shown as text)"),
    ],
    ids=range(6),
)
async def test_any_result_becomes_text(result, text):
    async def give():
        """Give."""
        return result

    assert await call(give) == text


@pytest.mark.parametrize(
    "error", [SystemExit(3), KeyboardInterrupt(), asyncio.CancelledError(), StopIteration()]
)
async def test_whatever_a_tool_raises_is_an_ordinary_exception(error):
    def plain():
        """Fail."""
        raise error

    async def asynchronous():
        """Fail."""
        raise error

    for function in (plain, asynchronous):
        with pytest.raises(RuntimeError, match=type(error).__name__):
            await call(function)


async def test_a_tool_error_passes_through_a_plain_wrapper_around_an_async_tool():
    async def refuse():
        """Refuse."""
        raise ToolError("no such order")

    with pytest.raises(ToolError, match="no such order"):
        await call(functools.wraps(refuse)(lambda: refuse()))


async def test_a_timeout_cancels_an_async_tool():
    async def slow():
        """Wait."""
        await asyncio.sleep(60)

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.01):
            await call(slow)


async def test_blocked_plain_tools_do_not_queue_behind_each_other():
    everyone = threading.Barrier(50, timeout=30)

    def meet():
        """Wait for the others."""
        return everyone.wait()

    assert len(set(await asyncio.gather(*(call(meet) for _ in range(50))))) == 50


def test_a_hung_tool_does_not_block_exit():
    finished = python(
        "import asyncio, time\n"
        "from sayso_tools.python.decorator import make_tool\n"
        "def hang():\n"
        "    'Hang.'\n"
        "    time.sleep(600)\n"
        "try:\n"
        "    asyncio.run(asyncio.wait_for(make_tool(hang, risk='read').run({}, None), 0.1))\n"
        "except TimeoutError:\n"
        "    print('gave up')\n"
    )
    assert finished.stdout == "gave up\n"


def test_importing_sayso_loads_no_heavy_library():
    loaded = python("import sys, sayso; print(*sys.modules)").stdout.split()
    assert "sayso" in loaded
    assert not {"anthropic", "sqlmodel", "sqlalchemy", "aiohttp"} & set(loaded)


def test_a_built_in_tools_fingerprint_leaves_its_code_out():
    def version():
        """Say the version."""
        return 1

    before = version

    def version():
        """Say the version."""
        return 2

    old, new = (make_tool(f, risk="read", built_in=True) for f in (before, version))
    assert old.fingerprint == new.fingerprint
    assert reader(before).fingerprint != reader(version).fingerprint
