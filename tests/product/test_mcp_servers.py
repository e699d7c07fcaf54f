"""MCP servers behind a running bot."""

import fcntl
import json
import os
import re
import signal
import subprocess

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.product.test_time import let_the_deadline_pass
from tests.support.mcp import ODD, SDK, stdio
from tests.support.process import eventually
from tests.support.team import ADMIN, BEN, OPS, done, think


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def test_git_reads_freely_and_commits_once_after_approval(office):
    def git(*words):
        command = ["git", "-C", office.workspace, *words]
        only_path = {"PATH": os.environ["PATH"]}
        return subprocess.check_output(command, text=True, env=only_path)

    git("init", "-q")
    git("config", "user.name", "Ana")
    git("config", "user.email", "ana@example.com")
    git("commit", "--allow-empty", "-m", "Start")
    (office.workspace / "notes.txt").write_text("A new line\n")
    git("add", ".")
    office.configure(
        '[mcp.git]\ncommand = "mcp-server-git"\nargs = ["--repository", "workspace"]\n'
        'trust_annotations = true\n[mcp.gone]\ncommand = "./gone"\n'
    )
    await office.start()
    await eventually(lambda: "MCP server connected" in office.log)
    repo = {"repo_path": str(office.workspace)}
    office.model.script(
        ScriptedReply(call("git__git_status", **repo), call("git__git_diff_staged", **repo)),
        call("git__git_commit", **repo),
        call("git__git_commit", **repo, message="Add notes"),
        done(),
    )
    thread = await office.ask()
    card = await thread.card()
    status, diff = office.model.requests[1].results
    assert "notes.txt" in status.text
    assert "+A new line" in diff.text
    assert "'message' is a required property" in office.model.requests[2].results[0].text
    assert git("log", "--format=%s") == "Start\n"
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert git("log", "--format=%s") == "Add notes\nStart\n"

    await office.slack.command(ADMIN, OPS, "/sayso tools git__")
    listing = text_of(office.slack.ephemerals[-1])
    for words in ["`git__git_status` · read", "`gone` server is out of order", "No such file"]:
        assert words in listing
    office.bot.signal(signal.SIGTERM)
    assert await office.bot.ended() == 0
    assert "Traceback" not in office.log


async def test_a_failing_server_does_not_stop_the_run_and_ends_with_the_bot(office):
    office.variables["OWN_KEY"] = "a-made-up-key"
    config = stdio("odd", ODD, 'env = { KEY = "${OWN_KEY}" }', "trust_annotations = true")
    config += '[tools.override]\nodd__hang.timeout = "0.3s"\nodd__peek.timeout = "0.3s"\n'
    office.configure(config, defaults='[defaults]\ntools = { "odd__*" = "allow" }\n')
    await office.start()
    await eventually(lambda: "MCP server connected" in office.log)
    names = ["env", "hang", "peek", "exit", "cling"]
    office.model.script(*(ScriptedReply(think(), call(f"odd__{name}")) for name in names), done())
    await (await office.ask()).says("All done.")
    env, hang, peek, exit, _ = (request.results[1] for request in office.model.requests[1:])
    variables = json.loads(re.search(r"\{.*\}", env.text)[0])
    assert variables.keys() - {"LC_CTYPE"} == {"PATH", "KEY"}
    assert variables["KEY"] == "[redacted]"
    assert ["unknown" in result.text for result in (hang, peek, exit)] == [True, False, True]
    assert peek.is_error
    assert (office.folder / "calls.log").read_text().split() == names

    assert is_locked(office.folder / "alive")
    await office.bot.kill()
    await eventually(lambda: not is_locked(office.folder / "alive"))


@pytest.mark.quick
async def test_a_server_asks_in_the_thread_and_shows_the_model_an_image(office):
    tools = '[defaults]\ntools = { "trips__*" = "allow" }\n'
    office.configure(stdio("trips", SDK), defaults=tools)
    await office.start()
    await eventually(lambda: "MCP server connected" in office.log)
    office.model.script(
        *(
            ScriptedReply(think(), each)
            for each in (call("trips__book", city="Rome"), call("trips__route"))
        ),
        done(),
    )
    thread = await office.ask()
    question = await thread.offers("business")
    assert "The trips server asks: How will you go to Rome?" in text_of(question)
    await thread.click(question, "economy", user=BEN)
    await office.hint(BEN, "can answer this")
    await thread.click(question, "business")
    await thread.says("Seats")
    await thread.reply("two")
    await thread.says("That does not fit")
    await thread.reply("2")
    await thread.click(await thread.offers("Skip"), "Skip")
    await thread.says("All done.")
    assert "cabin='business' seats=2 insured=False" in office.model.requests[1].results[1].text
    assert '"type": "image"' in json.dumps(office.model.requests[2].messages[-1])

    office.model.script(ScriptedReply(think(), call("trips__book", city="Oslo")), done("No trip."))
    thread = await office.ask()
    question = await thread.offers("business")
    assert office.query("SELECT 1 FROM waits WHERE state = 'open' AND due_at IS NOT NULL")
    let_the_deadline_pass(office)
    await thread.click(question, "business")
    await thread.says("No trip.")
    assert "Expired" in await thread.settled(question)
    assert "it went unanswered.]\nOslo: cancel" in office.model.requests[-1].results[1].text
