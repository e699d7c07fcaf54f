"""shell and apply_changes, through a real process."""

import os

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.shell import commit_all, git, is_in_a_copy, is_running, needs_bubblewrap, write
from tests.support.team import BEN, data_in, done, think

pytestmark = needs_bubblewrap

ON = """
[defaults]
tools = { "*" = "auto", shell = "auto", apply_changes = "auto" }
"""
REPOSITORY = {
    ".gitignore": "*.log\n",
    "total.sh": "echo $(($1 - $2))\n",
    "test.sh": "sh total.sh 2 3 | tee test.log | grep -qx 5 && echo PASSED || echo FAILED\n",
}
FIX = "sed -i 's/ - / + /' total.sh"
APPLY = call("apply_changes")


def shell(command):
    return call("shell", command=command)


def results(team):
    return [result for request in team.model.requests for result in request.results]


@pytest.fixture
async def team(office):
    write(office.workspace, REPOSITORY)
    commit_all(office.workspace)
    office.configure(defaults=ON)
    await office.start()
    return office


@pytest.mark.quick
async def test_a_bug_is_fixed_and_tested_with_one_card_and_then_undone(team):
    fixing = ScriptedReply(
        shell(FIX), shell("sh test.sh; git commit -qam Fix; git log --format=%s")
    )
    team.model.script(shell("sh test.sh"), fixing, APPLY, done())
    thread = await team.ask("fix the total")
    card = await thread.card()
    before, _, after = map(data_in, results(team))
    assert before.startswith("FAILED") and after == "PASSED\nFix\nBegin\n[Exit code 0.]"
    assert "-echo $(($1 - $2))\n+echo $(($1 + $2))" in text_of(card)
    assert git(team.workspace, "status", "--short", "--ignored") == ""

    await team.restart()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert git(team.workspace, "status", "--short", "--ignored") == " M total.sh\n"
    assert git(team.workspace, "log", "--format=%s") == "Begin\n"
    assert len(thread.every_card) == 1

    await team.idle()
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.click(await thread.card(), "Approve")
    await thread.says("Undone")
    assert git(team.workspace, "status", "--short", "--ignored") == ""


async def test_a_command_dies_with_sayso_and_is_not_run_again(team):
    marker = f"45.{os.getpid()}"
    checking = ScriptedReply(think(), shell("cat count"))
    team.model.script(shell(f"echo once >>count; sleep {marker}"), checking, done())
    thread = await team.ask()
    await eventually(lambda: is_in_a_copy(team.folder, "count"))
    await team.restart()
    await eventually(lambda: not is_running(marker), timeout=10)
    await thread.says("All done.")
    cut_off, _, count = results(team)
    assert "It was not run again" in cut_off.text
    assert data_in(count) == "once\n[Exit code 0.]"


async def test_a_change_behind_the_card_is_refused(team):
    team.model.script(shell(FIX), APPLY, done())
    thread = await team.ask()
    card = await thread.card()
    (team.workspace / "total.sh").write_text("theirs\n")
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert "changed meanwhile: total.sh" in results(team)[-1].text
    assert (team.workspace / "total.sh").read_text() == "theirs\n"


@pytest.mark.parametrize("has_a_copy", [False, True])
async def test_the_card_waits_for_the_commands_before_it(team, has_a_copy):
    earlier = [shell("echo x >new")] if has_a_copy else []
    team.model.script(*earlier, ScriptedReply(shell(FIX), APPLY), APPLY, done())
    thread = await team.ask()
    card = await thread.card()
    assert "Change total.sh" in text_of(card) and "before your results" in results(team)[-1].text
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert " + " in (team.workspace / "total.sh").read_text() and len(thread.every_card) == 1


async def test_the_card_waits_for_an_edit_before_it(team):
    edit = call("edit_file", path="total.sh", old=" - ", new=" + ")
    team.model.script(shell("echo x >new"), ScriptedReply(edit, APPLY), APPLY, done())
    thread = await team.ask()
    first = await thread.card()
    await thread.click(first, "Approve")
    await thread.settled(first)
    assert "Create new\nChange total.sh" in text_of(await thread.card())


async def test_a_card_gives_way_when_a_colleague_asks_for_more(team):
    more = ScriptedReply(shell("echo x >new"), APPLY)
    team.model.script(shell(FIX), APPLY, more, APPLY, done())
    thread = await team.ask()
    first = await thread.card()
    await thread.mention("add a file too", user=BEN)
    assert "Withdrawn" in await thread.settled(first)
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert git(team.workspace, "status", "--short") == " M total.sh\n?? new\n"


async def test_an_edit_beside_the_first_command_never_reaches_the_workspace(team):
    edit = call("edit_file", path="total.sh", old=" - ", new=" + ")
    team.model.script(ScriptedReply(shell("true"), edit), done())
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert "copy" in results(team)[-1].text
    assert git(team.workspace, "status", "--short") == ""


async def test_no_pattern_turns_the_shell_on(office):
    await office.start_with("")
    await (await office.ask()).says("All done.")
    assert {"shell", "apply_changes", "grep"} & {*office.model.requests[0].tools} == {"grep"}
    assert "sandbox" not in (await office.command("doctor"))[1]


async def test_the_doctor_says_whether_the_sandbox_works(office):
    office.configure(defaults=ON)
    assert "bubblewrap works" in (await office.command("doctor"))[1]
    office.variables["PATH"] = str(office.workspace)
    code, report = await office.command("doctor")
    assert code != 0 and "bwrap is missing" in " ".join(report.split())


async def test_a_diff_that_was_revised_after_a_denial_gets_a_new_card(team):
    team.model.script(shell(FIX), APPLY, APPLY, shell("echo x >new"), APPLY)
    thread = await team.ask()
    await thread.click(await thread.card(), "Deny")
    await team.asked_model(5)
    await team.idle()
    assert "denied before" in results(team)[2].text and "new" in text_of(await thread.card())
