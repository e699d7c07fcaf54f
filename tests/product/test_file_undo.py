"""Undo on the receipt of write_file and edit_file."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.team import done

EARLIER = "café\r\ndebug = 1\r\n".encode("utf-16")
EDIT = call("edit_file", path="app.cfg", old="debug = 1", new="debug = 0")


@pytest.fixture
def file(office):
    path = office.workspace / "app.cfg"
    path.write_bytes(EARLIER)
    path.chmod(0o640)
    return path


async def changed(team, change):
    team.model.script(change, done())
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    await team.idle()
    return thread


async def undo_card(thread):
    await thread.click(await thread.offers("Undo"), "Undo")
    return await thread.card()


@pytest.mark.quick
async def test_an_edit_is_undone_to_the_byte_after_a_restart(team, file):
    thread = await changed(team, EDIT)
    await team.restart()
    card = await undo_card(thread)
    assert "-debug = 0\n+debug = 1" in text_of(card) and file.read_bytes() != EARLIER
    await thread.click(card, "Approve")
    await thread.says("Undone")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (EARLIER, 0o640)


async def test_a_new_file_is_removed(team):
    thread = await changed(team, call("write_file", path="notes/new.md", content="hello\n"))
    await thread.click(await undo_card(thread), "Approve")
    await thread.says("Undone")
    assert [*team.workspace.iterdir()] == []


async def test_a_file_that_has_changed_since_gets_no_card(team, file):
    thread = await changed(team, EDIT)
    file.write_text("theirs")
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("app.cfg has changed since")
    assert file.read_text() == "theirs" and len(thread.every_card) == 1


async def test_a_file_that_changes_behind_the_card_is_left_alone(team, file):
    thread = await changed(team, EDIT)
    card = await undo_card(thread)
    file.write_text("theirs")
    await thread.click(card, "Approve")
    await thread.says("app.cfg has changed since")
    assert file.read_text() == "theirs"


@pytest.mark.parametrize(("gap", "is_offered"), [(" ", False), ("\n", True)])
async def test_there_is_no_undo_if_a_changed_line_held_a_secret(team, file, gap, is_offered):
    file.write_bytes(f"debug = 1{gap}token = {team.slack.bot_token}\n".encode("utf-16"))
    thread = await changed(team, EDIT)
    assert bool(thread.offering("Undo")) == is_offered
    assert team.slack.bot_token not in str(team.query("SELECT * FROM undos"))
