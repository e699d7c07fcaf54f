"""Command tools from the config, with real processes."""

import asyncio
import json
import os
import shlex
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso.settings import load_settings, load_tools
from sayso_tools.contract import ToolContext, ToolError
from sayso_tools.declared.process import CommandFailed
from tests.support.process import eventually

quick = settings(derandomize=True, deadline=None, database=None, max_examples=120)
CONTEXT = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="call-1")
TRICKS = ["-", "--", " ", "\n", "'", '"', ";", "$(echo)", "*", "\0", "{a}", "=", "\\"]
values = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), max_size=3).map("".join)


@pytest.fixture
def declare(tmp_path):
    script = tmp_path / "words"
    script.write_text("#!/bin/sh\nprintf '<%s>\\0' \"$@\" | od -An -v -tx1\n")
    script.chmod(0o755)

    def declare(command, keys="", **variables):
        head = '[tools.command.it]\ndescription = "It."\nrisk = "write"\n'
        (tmp_path / "sayso.toml").write_text(f"{head}command = {json.dumps(command)}\n{keys}")
        return load_tools(load_settings(tmp_path / "sayso.toml", variables), ())["it"]

    return declare


async def run(tool, **arguments):
    return await tool.run(tool.validate(arguments), CONTEXT)


def received(output):
    return [word[1:-1] for word in bytes.fromhex(output).decode().split("\0")[:-1]]


def test_no_value_escapes_its_argument_or_becomes_an_option(declare):
    command = ["./words", "--name={a}", "{b}{a}", ["--tag", "{tags}"], "end"]
    tool = declare(command, "parameters = { a = {}, b = {}, tags = { array = true } }")

    @quick
    @given(values, values, st.lists(values, max_size=2))
    @example("-rf", "", [])
    def check(a, b, tags):
        arguments = {"a": a, "b": b, "tags": tags}
        if any(word.startswith("-") or "\0" in word for word in [b + a, *tags]):
            with pytest.raises(ToolError):
                tool.validate(arguments)
            return
        expected = [f"--name={a}", b + a, *(word for tag in tags for word in ("--tag", tag)), "end"]
        assert received(asyncio.run(run(tool, **arguments))) == expected
        assert shlex.split(asyncio.run(tool.preview(arguments, CONTEXT)).diff)[1:] == expected

    check()


async def test_what_is_optional_is_left_out_with_its_option(declare):
    keys = """
    parameters.since = { type = "number", optional = true }
    parameters.force = { enum = ["--force"], optional = true }
    parameters.dry = { type = "boolean", default = false }
    """
    tool = declare(["./words", "{force}", ["--since", "{since}"], "--dry={dry}"], keys)
    assert received(await run(tool)) == ["--dry=false"]
    everything = await run(tool, since=5, force="--force", dry=True)
    assert received(everything) == ["--force", "--since", "5", "--dry=true"]
    with pytest.raises(ToolError, match="option"):
        await run(tool, since=-5)


async def test_it_gets_a_minimal_environment_and_its_own(declare, monkeypatch):
    monkeypatch.setenv("SOMETHING_ELSE", "made-up")
    keys = 'env = { TOKEN = "${TOKEN}", WHO = "{who}" }\nparameters.who = {}'
    tool = declare(["env"], keys, TOKEN="it's-{who}-made-up")
    env = dict(line.split("=", 1) for line in (await run(tool, who="Ana")).splitlines())
    assert (env["TOKEN"], env["WHO"]) == ("it's-{who}-made-up", "Ana")
    assert env["PATH"] == os.environ["PATH"]
    assert "SOMETHING_ELSE" not in env
    assert (await tool.preview({"who": "Ana"}, CONTEXT)).diff == "TOKEN='${TOKEN}' WHO=Ana env"
    assert tool.fingerprint == declare(["env"], keys, TOKEN="rotated-one").fingerprint


async def test_exit_codes_and_standard_error(declare):
    script = ["sh", "-c", "cat; printf out; printf err >&2; exit 3"]
    with pytest.raises(CommandFailed, match=r"code 3\.\nerr\nout"):
        await run(declare(script))
    assert await run(declare(script, "ok_exit_codes = [3]")) == "out\n[stderr]\nerr\n[Exit code 3.]"
    assert await run(declare(["sh", "-c", "echo a; echo b >&2"], "show_stderr = false")) == "a\n"
    assert await run(declare(["true"])) == "[Exit code 0.]"


async def test_it_runs_in_its_folder(declare, tmp_path):
    (tmp_path / "inner").mkdir()
    assert await run(declare(["pwd"], 'cwd = "inner"')) == f"{tmp_path.resolve()}/inner\n"


async def test_a_program_that_cannot_start_changed_nothing(declare, tmp_path):
    tool = declare(["./words"])
    (tmp_path / "words").unlink()
    with pytest.raises(ToolError, match="could not be started"):
        await run(tool)


async def test_endless_output_is_ended(declare):
    with pytest.raises(CommandFailed, match="more than 100,000,000 bytes"):
        await run(declare(["yes"]))


@pytest.mark.parametrize("ending", ["wait", "exit 0"])
async def test_the_whole_group_ends_on_a_stop_or_an_exit(declare, tmp_path, ending):
    """The background child holds a pipe open for as long as it lives."""
    os.mkfifo(tmp_path / "alive")
    pipe = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        with suppress(BlockingIOError):
            return os.read(pipe, 1)

    script = f"trap '' TERM; exec 3>alive; sleep 60 & printf x >&3; {ending}"
    task = asyncio.create_task(run(declare(["sh", "-c", script])))
    await eventually(lambda: read() == b"x")
    if ending == "wait":
        task.cancel()
    await asyncio.wait([task], timeout=10)
    assert task.cancelled() if ending == "wait" else task.result() == "[Exit code 0.]"
    await eventually(lambda: read() == b"", timeout=5)
    os.close(pipe)
