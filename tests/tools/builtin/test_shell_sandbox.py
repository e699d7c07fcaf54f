"""What a command can reach and use. Each load is small, and ends by itself."""

import asyncio
import os
import socket
import sys

import pytest

from sayso import ToolError
from tests.support.process import eventually
from tests.support.shell import ShellThread, is_in_a_copy, is_running, needs_bubblewrap, write

pytestmark = needs_bubblewrap


@pytest.fixture
def thread(tmp_path):
    return ShellThread(tmp_path)


async def test_a_command_gives_its_output_and_its_exit_code(thread):
    write(thread.workspace, {"a.txt": "café\n"})
    assert await thread.sh("pwd; cat a.txt; cat; echo oops >&2; printf '\\0\\377'; exit 3") == (
        "/workspace\ncafé\noops\n\ufffd\ufffd\n"
        "[This thread now works in a fresh copy of the workspace.]\n[Exit code 3.]"
    )
    assert await thread.sh("kill -9 $$") == "[Exit code 137.]"


async def test_a_listener_on_the_machine_is_out_of_reach(thread):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        said = await thread.sh(f"echo hello >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "Connection refused" in said
    assert await thread.says("tail -n +3 /proc/net/dev | cut -d: -f1 | xargs") == "lo"


async def test_it_has_none_of_our_variables_processes_or_privileges(thread, monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "made-up-value")
    assert "made-up" not in await thread.says("env; cat /proc/1/environ")
    assert await thread.says("echo /proc/[0-9]*") == "/proc/1 /proc/2"
    assert await thread.says("ls /proc/self/fd | xargs") == "0 1 2 3"
    status = await thread.says("grep -E '^(Cap|NoNewPrivs|NSsid)' /proc/self/status")
    found = dict(line.split(":\t") for line in status.splitlines())
    assert found.pop("NoNewPrivs") == found.pop("NSsid") == "1"
    assert {int(value, 16) for value in found.values()} == {0}
    assert "[Exit code 0.]" not in await thread.sh("unshare --user true")


async def test_it_is_never_root_on_the_machine(thread):
    await thread.says("touch mine; test ! -O /dev/null")
    (file,) = thread.folder.rglob("mine")
    assert file.stat().st_uid != 0


async def test_files_outside_are_neither_seen_nor_changed(tmp_path):
    write(tmp_path, {"outside.txt": "private", "kit/bin/greet": "#!/bin/sh\necho hello\n"})
    (tmp_path / "kit/bin/greet").chmod(0o777)
    thread = ShellThread(tmp_path, read_only=["../kit"])
    (thread.workspace / "link").symlink_to(tmp_path / "outside.txt")
    assert await thread.says("greet") == "hello"
    assert (await thread.sh(f"cat link {tmp_path}/outside.txt")).count("No such file") == 2
    assert "Read-only" in await thread.sh(f"echo changed >{tmp_path}/kit/bin/greet")
    await thread.sh("echo changed >link")
    assert (tmp_path / "outside.txt").read_text() == "private"
    assert await thread.says("for d in / /etc /usr /dev; do test ! -w $d || echo $d; done") == ""


async def test_our_own_files_are_hidden_below_a_folder_that_is_shown(tmp_path, monkeypatch):
    top = tmp_path / "opt"
    ours = ["team/sayso.toml", "keys/env", "data/sayso.db", "venv/lib/x.py", "workspace/a.txt"]
    write(top, {**dict.fromkeys(ours, "classified"), "kit/a": "shown", "team/kit/b": "shown"})
    (top / "team/.env").symlink_to(top / "keys/env")
    (tmp_path / "alias").symlink_to(top)
    monkeypatch.setattr(sys, "prefix", str(top / "venv"))
    shown = [str(top), str(tmp_path / "alias"), "kit"]
    thread = ShellThread(top, private=[top / "data"], read_only=shown, copies="../copies")
    said = await thread.sh(f"cd {tmp_path}; grep -rs . opt/ alias/ | sort")
    assert "classified" not in said
    assert said.startswith("alias/kit/a:shown\nopt/kit/a:shown\nopt/team/kit/b:shown\n[")


@pytest.mark.parametrize(
    ("folder", "why"), [(".", "Sayso's own"), ("/", "cannot be shown"), ("nil", "not a folder")]
)
async def test_a_folder_that_cannot_be_shown_is_refused(tmp_path, folder, why):
    with pytest.raises(ToolError, match=why):
        await ShellThread(tmp_path, read_only=[folder]).sh("true")


@pytest.mark.parametrize("has_program", [False, True])
async def test_without_a_sandbox_nothing_runs(thread, tmp_path, monkeypatch, has_program):
    if has_program:
        broken = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
        write(tmp_path, {"bin/bwrap": broken, "bin/setpriv": ""})
        for program in (tmp_path / "bin").iterdir():
            program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    why = "No permissions" if has_program else "install the package bubblewrap"
    with pytest.raises(ToolError, match=f"The sandbox does not work here.*{why}"):
        await thread.sh(f"echo >{tmp_path}/ran")
    assert not (tmp_path / "ran").exists()
    assert await thread.use("list_files") == "[No files.]"  # And there is no copy.


@pytest.mark.parametrize(
    ("key", "value", "load", "words"),
    [
        ("timeout", "300ms", "sleep 5", "time limit of 0.3 seconds"),
        ("max_processes", 8, "for n in {1..10}; do sleep 5 & done; wait", "8 processes"),
        ("max_memory", "20MB", "printf -v x %25000000s; sleep 5", "memory limit of 20 MB"),
        ("max_memory", "20MB", "head -c 25M /dev/zero >/tmp/x; sleep 5", "memory limit"),
        ("max_memory", "20MB", "head -c 25M /dev/zero >/dev/shm/x; sleep 5", "memory limit"),
        ("max_output", "2KB", "seq 1000; sleep 5", "output limit of 2 KB"),
        (
            "max_disk",
            "1MB",
            "for n in 1 2 3; do seq 70000 >$n; done; sleep 5",
            "disk limit of 1 MB",
        ),
        ("max_disk", "1MB", "touch {1..300}; sleep 5", "disk limit"),
        ("max_disk", "1MB", "exec 4>a 5>b; rm a b; seq 99999 >&4; seq 99999 >&5; sleep 5", "disk"),
    ],
)
async def test_a_limit_stops_a_command_and_is_named(tmp_path, key, value, load, words):
    thread = ShellThread(tmp_path, **{key: value})
    said = await thread.sh(f"echo begun; {load}; touch finished")
    assert said.startswith("begun\n") and words in said and f"tools.shell.{key}" in said
    assert len(said) < 2_300 and "Exit code" not in said
    assert await thread.says("ls") == ""


async def test_the_kernel_backs_the_limits_on_processes_and_files_up(tmp_path):
    thread = ShellThread(tmp_path, max_processes=5, max_disk="1MB")
    assert await thread.says("ulimit -Hu") == "10"
    assert "Cannot fork" in await thread.sh("ulimit -u 3; sh -c 'sleep 1 & sleep 1 & sleep 1 &'")
    said = await thread.sh("truncate -s 2M big; truncate -s 2M big; echo $?")
    assert "153" in said  # SIGXFSZ


async def test_a_copy_that_cannot_be_trimmed_is_replaced(tmp_path):
    thread = ShellThread(tmp_path, max_disk="1MB")
    write(thread.workspace, {"a": "small", "b": "small"})
    assert "replaced by a fresh one" in await thread.sh("truncate -s 600K a b")
    assert await thread.says("cat a") == "small"


async def test_a_workspace_over_the_disk_limit_is_not_copied(tmp_path):
    thread = ShellThread(tmp_path, max_disk="1MB")
    write(thread.workspace, {"big": bytes(1_100_000)})
    with pytest.raises(ToolError, match="too large to copy"):
        await thread.sh("true")
    assert [*thread.folder.rglob("tree")] == []


async def test_nothing_outlives_a_command_or_its_cancellation(thread):
    marker = f"20.{os.getpid()}"
    await thread.says(f"setsid nohup sleep {marker} >/dev/null 2>&1 &")
    assert not is_running(marker)
    running = asyncio.ensure_future(thread.sh(f"touch begun; sleep {marker}"))
    await eventually(lambda: is_in_a_copy(thread.folder, "begun"))
    running.cancel()
    assert await thread.says("ls") == "begun"
    assert not is_running(marker)
