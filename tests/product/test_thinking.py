"""Where thoughts go, and when they are required."""

import json
import sys

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, text, thinking
from tests.support.team import data_in, done, think

RUN_TESTS = f"""
[tools.command.run_tests]
description = "Run the tests."
risk = "read"
command = [{json.dumps(sys.executable)}, "-B", "check.py"]
cwd = "workspace"
"""
STEPS = [
    ("First see what fails.", "run_tests", {}),
    ("The sum is off.", "read_file", {"path": "adder.py"}),
    ("It subtracts.", "edit_file", {"path": "adder.py", "old": "a - b", "new": "a + b"}),
    ("Check the fix.", "run_tests", {}),
]
ANSWER = "Fixed: it subtracted."


def with_tools(note):
    return [
        ScriptedReply(*note(thought), call(tool, **arguments)) for thought, tool, arguments in STEPS
    ]


def in_lines(thought, tool, arguments):
    return ScriptedReply(text(f"Thought: {thought}\nAction: {tool} {json.dumps(arguments)}"))


DESIGNS = {
    'finish = "done"': [*with_tools(lambda t: [text(t), think(t)]), done(ANSWER)],
    'finish = "text"': [*with_tools(lambda t: [think(t)]), text(ANSWER)],
    'effort = "high"\nshow_thinking = true\nthink.after_error = false': [
        *with_tools(lambda t: [thinking(t)]),
        done(ANSWER),
    ],
    'protocol = "prefix"': [
        text("I will just talk."),
        *(in_lines(*step) for step in STEPS),
        in_lines("Done.", "done", {"summary": ANSWER}),
    ],
}


@pytest.mark.parametrize("design", DESIGNS, ids=["done", "text", "native", "prefix"])
async def test_a_bug_is_fixed_under_each_design(office, design):
    (office.workspace / "adder.py").write_text("def add(a, b):\n    return a - b\n")
    (office.workspace / "check.py").write_text(
        "from adder import add\nassert add(2, 2) == 4\nprint('1 passed')\n"
    )
    office.configure(f"[channels.C0OPS]\n{design}\n{RUN_TESTS}")
    office.model.script(*DESIGNS[design])
    await office.start()
    thread = await office.ask("!debug on")
    await thread.mention("fix the failing test")
    await thread.click(await thread.card(), "Approve")
    await thread.says(ANSWER)

    last = office.model.requests[-1]
    assert "AssertionError" in last.text and "1 passed" in last.new_text + str(last.results)
    assert ("done" in last.tools) == ("text" not in design and "prefix" not in design)
    assert ("tools" in last.body) == ("prefix" not in design)
    assert (last.body.get("output_config") == {"effort": "high"}) == ("effort" in design)
    for words in ["THINK", "It subtracts.", "ACT", "OBSERVE", "CONFIRM", "ACCEPT", "RESPOND"]:
        assert thread.saying(words), words
    assert (await office.runs())[0]["stop_reason"] == "done"


async def test_a_text_answer_that_a_message_has_overtaken_is_not_posted(office):
    office.configure('[agent]\nfinish = "text"\n')
    await office.start()

    async def slowly(_):
        await thread.mention("make it French")
        await office.slack.acked()
        return text("Hello.")

    office.model.script(call("ask_user", question="Who?"), slowly, text("Bonjour."))
    thread = await office.ask()
    await thread.says("Who?")
    await thread.reply("me")
    await thread.says("Bonjour.")
    assert not thread.saying("Hello.")
    assert "not posted" in office.model.requests[2].new_text


@pytest.mark.quick
async def test_a_blind_retry_is_refused_and_then_allowed_after_a_note(team):
    retry = call("note", text="again")
    team.model.script(
        ScriptedReply(call("note", text="reject"), think("Written before the result.")),
        retry,
        ScriptedReply(think("It was full, so I shortened it."), retry),
        done(),
    )
    await (await team.ask()).says("All done.")
    assert [effect["text"] for effect in team.effects()] == ["reject", "again"]
    assert "Call `think` first" in team.model.requests[2].results[0].text
    assert data_in(team.model.requests[3].results[1]) == "noted again"
    assert len({str(request.body["tools"]) for request in team.model.requests}) == 1
    assert not any("tool_choice" in request.body for request in team.model.requests)


async def test_a_destructive_call_needs_a_note_which_its_card_shows(team):
    delete = call("delete_item", name="x")
    team.model.script(delete, think("Nothing uses x."), delete, done())
    thread = await team.ask()
    card = await thread.card()
    assert len(team.model.requests) == 3 and card in thread.saying("Nothing uses x.")


async def test_a_note_can_be_required_every_few_actions(office):
    office.configure("[agent]\nthink.every = 2\n[channels.C0OPS]\nthink.after_error = false\n")
    reads = [call("read_item", name=name) for name in "abc"]
    office.model.script(ScriptedReply(*reads), ScriptedReply(think(), reads[2]), done())
    await office.start()
    await (await office.ask()).says("All done.")
    assert [result.is_error for result in office.model.requests[1].results] == [False, False, True]
    assert sorted(effect["name"] for effect in office.effects()) == ["a", "b", "c"]
