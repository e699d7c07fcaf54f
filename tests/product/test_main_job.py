"""From request through question and approval to summary, with and without crashes."""

import json
import re

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, text
from sayso_handlers.standins.slack import Hang, text_of
from tests.support.team import ANA, data_in, done, live_buttons

pytestmark = pytest.mark.databases

SOURCES = {
    "billing/invoice.py": "def total(lines):\n    # TODO: round to cents\n    return sum(lines)\n",
    "web/login.js": "// TODO: lock after five tries\nexport const login = () => true;\n",
    "README.md": "Nothing to do here.\n",
}
REQUEST = "find the TODO comments and write a task list"
TASKS = "# Tasks\n- round to cents\n- lock after five tries\n"


def script_the_job(team):
    """Each step is made from what the step before really returned."""
    for name, source in SOURCES.items():
        (team.workspace / name).parent.mkdir(exist_ok=True)
        (team.workspace / name).write_text(source)

    def respond(request):
        turn = sum(message["role"] == "assistant" for message in request.messages)
        results = [result.text for result in request.results]
        if turn == 0:
            return call("grep", pattern="TODO")
        if turn == 1:
            paths = [line.partition(":")[0] for line in data_in(request.results[0]).splitlines()]
            return ScriptedReply(*(call("read_file", path=path) for path in paths))
        if turn == 2:
            return call("ask_user", question="What should the file be called?")
        if turn == 3:
            todos = [line.partition("TODO: ")[2] for line in request.text.splitlines()]
            content = "".join(f"- {todo}\n" for todo in dict.fromkeys(filter(None, todos)))
            write = call("write_file", path=results[0].split()[-1], content=f"# Tasks\n{content}")
            return ScriptedReply(text("The list belongs in the repository."), write)
        return done(f"I wrote the task list. {data_in(request.results[0])}")

    team.model.respond = respond


async def do_the_job(team, at_each_pause):
    thread = await team.ask(REQUEST)
    question = await thread.says("What should the file be called?")
    assert f"<@{ANA}>" in question["text"]
    await at_each_pause()

    await thread.reply("call it TASKS.md")
    card = await thread.card()
    diff = "".join(f"+{line}\n" for line in TASKS.splitlines())
    for words in [REQUEST, "The list belongs in the repository.", diff]:
        assert words in text_of(card)
    assert f"<@{ANA}>" in card["text"]
    assert "Create TASKS.md" in card["text"]
    await at_each_pause()
    assert not (team.workspace / "TASKS.md").exists()

    await thread.click(card, "Approve")
    summary = await thread.says("I wrote the task list.")
    await team.idle()
    assert (team.workspace / "TASKS.md").read_text() == TASKS
    assert f"Done: *Create TASKS.md*, approved by <@{ANA}>" in text_of(summary)
    assert re.search(r"Search files .*; Read file .*; Read file", text_of(summary))
    assert "Approved" in await thread.settled(card)
    assert len(thread.posts) == 3  # Question, card and summary, once each.
    assert [*map(live_buttons, thread.posts)] == [[], [], ["Undo"]]
    assert len(team.model.requests) == 5
    assert team.query("SELECT count(*) FROM attempts") == [(4,)]
    assert "Traceback" not in team.log
    return thread


@pytest.mark.parametrize("transport", ["socket", "http"])
@pytest.mark.quick
async def test_the_main_job(office, transport, database_kind):
    office.transport = transport
    script_the_job(office)
    # test_packaging.py starts the other transport and the other database cold.
    await office.start(installed=(transport, database_kind) == ("http", "postgres"))
    thread = await do_the_job(office, office.idle)

    [run] = await office.runs()
    assert (run["status"], run["turns"], run["stop_reason"]) == ("finished", 5, "done")
    assert (run["channel"], run["thread_ts"]) == (thread.channel, thread.ts)
    assert run["answer"].startswith("I wrote the task list.")
    _, output = await office.command("runs", "show", run["id"], "--json")
    assert " ".join(json.loads(output)["transitions"]) == (
        "CONTINUE CONTINUE ASK CONTINUE CONFIRM CONTINUE ACCEPT"
    )
    assert json.loads(output)["usage"]["cache_read_tokens"] > 0
    _, output = await office.command("runs", "show", run["id"][:6])
    assert "CONFIRM" in output
    assert "Create TASKS.md" in output
    _, output = await office.command("runs", "list")
    assert output.splitlines()[1].split()[4:7] == ["finished", "5", "done"]


@pytest.mark.parametrize("transport", ["socket", "http"])
@pytest.mark.quick
async def test_the_main_job_killed_at_each_pause(office, transport):
    office.transport = transport
    script_the_job(office)
    await office.start()
    await do_the_job(office, office.restart)


@pytest.mark.quick
async def test_killed_in_the_middle_of_an_approved_write(team):
    team.model.script(call("deploy", service="api"), done("I could not confirm it."))
    release = team.hold("deploy")
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    await team.started("deploy")
    await team.bot.kill()
    release()
    await team.restart()

    summary = await thread.says("I could not confirm it.")
    await team.idle()
    assert len(team.effects("deploy")) == 1
    assert len(thread.saying("I could not confirm it.")) == 1
    assert "Not confirmed" in text_of(summary)
    assert data_in(team.model.requests[1].results[0]).startswith("Outcome unknown")


async def test_killed_between_a_post_and_the_note_that_it_was_posted(team):
    team.slack.fail("chat.postMessage", Hang(after_work=True))
    team.model.script(done("Only once."))
    thread = await team.ask()
    await thread.says("Only once.")
    await team.restart()
    await team.idle()
    assert len(thread.posts) == 1


async def test_killed_after_the_progress_message_appears(team):
    team.model.script(call("read_item", name="a"), done())
    release = team.hold("read_item")
    thread = await team.ask()
    await thread.offers("Stop")
    await team.started("read_item")
    await team.bot.kill()
    release()
    await team.restart()

    await thread.says("All done.")
    await team.idle()
    assert len(thread.posts) == 1
    assert data_in(team.model.requests[1].results[0]) == "item says a"
    assert team.slack.statuses[thread.channel, thread.ts] == "active"
