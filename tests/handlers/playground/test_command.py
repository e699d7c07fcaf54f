"""`sayso playground` as a process."""

import os
import re
import signal
import socket
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
import pytest

from tests.support.process import Process, eventually


@asynccontextmanager
async def playground(folder, *arguments):
    (folder / "tmp").mkdir()
    environment = {"PATH": os.environ["PATH"], "TMPDIR": str(folder / "tmp")}
    command = ["playground", "--no-browser", *arguments]
    process = Process(command, environment, folder, folder / "log")
    try:
        yield process
    finally:
        await process.kill()
        print(process.output)


async def announcement(process):
    def printed():
        assert process.is_running
        return re.search(r"is at (\S+).*\n", process.output)

    return await eventually(printed, timeout=60)


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
async def test_the_bot_ends_with_the_playground(tmp_path, ending):
    (tmp_path / "sayso.toml").touch()
    async with playground(tmp_path, "--port", "0") as process:
        url = (await announcement(process))[1]
        async with aiohttp.request("GET", url) as page:
            assert page.status == 200
        assert "add --config sayso.toml" in process.output
        bot = re.search(r"url=(\S+)", process.output)[1]
        assert is_listening(bot)

        process.signal(ending)

        status = await process.ended()
        await eventually(lambda: not is_listening(bot), timeout=5)
        if ending != signal.SIGKILL:
            assert (status, list((tmp_path / "tmp").iterdir())) == (0, [])


async def test_a_broken_config_is_reported_beside_the_url(tmp_path):
    (tmp_path / "sayso.toml").write_text("[agnet]\n")
    async with playground(tmp_path, "--port", "0", "--config", "sayso.toml") as process:
        assert 'Did you mean "agent"?' in (await announcement(process))[0]

        process.signal(signal.SIGTERM)

        assert await process.ended() == 0


async def test_a_missing_config_ends_the_command(tmp_path):
    async with playground(tmp_path, "--config", "absent.toml") as process:
        assert await process.ended() == 1
        assert "absent.toml: no such file" in process.output


async def test_a_taken_port_ends_the_command(tmp_path):
    (tmp_path / "sayso.toml").write_text("[agnet]\n")  # Then there is no bot to wait for.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        async with playground(tmp_path, "--port", port, "--config", "sayso.toml") as process:
            assert await process.ended() == 1
            assert "is in use" in process.output
