"""Sayso works when it is installed into a fresh environment, far from the checkout."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.product.test_main_job import do_the_job, script_the_job
from tests.support.process import eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    # Inside a git hook, these would point git at the real repository.
    inherited = {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(folder):
    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the tracked files as they are now, committed or not."""
    repository = folder / "repository"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run("git", "init", cwd=repository)
    run("git", "add", ".", cwd=repository)
    run("git", *author, "commit", "--no-gpg-sign", "--message", "Copy", cwd=repository)
    return f"git+{repository.as_uri()}"


def install(source, folder):
    """Into a new environment, which is returned."""
    run(UV, "venv", "--python", sys.executable, "venv", cwd=folder)
    pinned = ["--constraint", ROOT / "requirements.lock"]
    run(UV, "pip", "install", "--python", "venv", *pinned, source(folder), cwd=folder)
    return folder / "venv"


def borrow_bytecode(venv):
    """Compiling the libraries is half of this test. Python ignores what does not fit its source."""
    [theirs], ours = venv.glob("lib/*/site-packages"), Path(sysconfig.get_path("purelib"))
    for cache in ours.rglob("__pycache__"):
        if (copy := theirs / cache.relative_to(ours)).parent.is_dir():
            shutil.copytree(cache, copy, dirs_exist_ok=True)


def contents(venv):
    """The hash of each file of Sayso's, apart from those that say how it was installed."""
    [record] = venv.glob("lib/*/site-packages/sayso-*.dist-info/RECORD")
    rows = csv.reader(record.read_text().splitlines())
    varying = re.compile(r"bin/sayso$|\.dist-info/(direct_url|uv_\w+)\.json$")
    return {name: digest for name, digest, _ in rows if not varying.search(name)}


async def test_an_installed_copy_does_it_all(office, tmp_path_factory):
    """Only one copy is run, since the other has the same code, dependencies and entry point."""
    from_git = install(git_url, tmp_path_factory.mktemp("git"))
    from_wheel = install(wheel, tmp_path_factory.mktemp("wheel"))
    assert contents(from_wheel).items() >= contents(from_git).items()  # Untracked files get in.
    assert "playground" in run(from_wheel / "bin" / "sayso", "--help", cwd=from_wheel)
    borrow_bytecode(from_git)
    executable = from_git / "bin" / "sayso"

    async def sayso(*arguments):
        process = office.spawn(*arguments, installed=executable)
        assert await process.ended() == 0, process.output
        return process.output

    config = ["--config", "starter/sayso.toml"]
    await sayso("init", *config)
    assert "who_is_on_call" in await sayso("doctor", *config)

    office.variables = {name: "" for name in office.environment() if name != "PATH"}
    for options in ([], config):
        arguments = ["playground", "--port", "0", "--no-browser", *options]
        await visit(office, office.spawn(*arguments, installed=executable))
    office.variables = {}

    script_the_job(office)
    await office.start(installed=executable)
    await do_the_job(office, office.idle)


async def visit(office, playground):
    def address():
        assert playground.is_running, playground.output
        return re.search(r"playground is at (\S+)", playground.output)

    try:
        url = (await eventually(address, timeout=60))[1]
        assert "did not start" not in playground.output
        async with office.http.get(url, raise_for_status=True) as response:
            files = re.findall(r'(?:src|href)="([^":]+\.(?:js|css))"', await response.text())
        assert files
        for file in files:
            async with office.http.get(urljoin(url, file), raise_for_status=True) as response:
                assert await response.read()
    finally:
        playground.signal(signal.SIGINT)  # So that it ends the bot that it started.
        await playground.ended()
