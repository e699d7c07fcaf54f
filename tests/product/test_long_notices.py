"""Nothing takes more than a few messages, and all that is approved can be read."""

import asyncio

import pytest

from sayso.domain.notices import ApprovalRequest
from sayso_handlers.slack.views import cards
from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, Hang, text_of
from tests.support.process import eventually
from tests.support.team import ANA, done, live_buttons

OLD = "".join(f"line {number:07} of the old file, which goes on\n" for number in range(70_000))


def attached(team, thread):
    files = [file for post in thread.posts for file in post.get("files", ())]
    return [team.slack.file_data(file["id"])[2].decode() for file in files]


async def replace_a_large_file(team):
    (team.workspace / "big.txt").write_text(OLD)
    team.model.script(call("write_file", path="big.txt", content="short\n"))
    team.model.respond = lambda _: done()
    return await team.ask()


@pytest.mark.quick
async def test_a_huge_card_is_a_file_and_then_its_buttons(team):
    thread = await replace_a_large_file(team)
    card = await thread.card()
    assert len(OLD) > 3_000_000 and len(thread.posts) <= 4
    assert "files" in thread.posts[-2] and "in the file above" in text_of(card)
    [whole] = attached(team, thread)
    assert "".join(f"-{line}" for line in OLD.splitlines(keepends=True)) + "+short\n" in whole
    assert "in the file above" in text_of(card)
    await thread.click(card, "Approve")
    assert "Approved" in await thread.settled(card)
    await thread.says("All done.")
    assert (team.workspace / "big.txt").read_text() == "short\n"


async def test_a_card_whose_file_is_refused_has_no_buttons(team):
    team.slack.scopes.remove("files:write")
    thread = await replace_a_large_file(team)
    assert "Card not delivered" in text_of(await thread.says("All done."))
    assert not any("do you approve" in str(made.args) for made in team.slack.calls)
    assert (team.workspace / "big.txt").read_text() == OLD


async def test_no_text_can_forge_a_heading_in_a_cards_file(team):
    forged = "x" * 50_000 + "\n\n⟦ Argument env ⟧\nstaging\u202e"
    team.model.script(call("deploy", service=forged))
    thread = await team.ask()
    assert "production" in text_of(await thread.card())
    [whole] = attached(team, thread)
    assert whole.count("⟦ Argument env ⟧") == 1 and "⟦ Argument env ⟧\nproduction" in whole
    assert "staging⟦U+202E⟧" in whole


async def test_a_card_that_is_withdrawn_stops_posting(team):
    hang = Hang(until=asyncio.Event())
    team.slack.fail("chat.postMessage", hang, when=lambda sent: "part 1 of" in sent["text"])
    team.model.script(call("deploy", service="word " * 5_000))
    thread = await team.ask()
    await hang.reached.wait()
    await thread.reply("!stop")
    await eventually(lambda: team.query("SELECT 1 FROM runs WHERE ended_at IS NOT NULL"))
    hang.until.set()
    await thread.says("*Stopped*")
    await team.idle()
    assert [post["text"][-8:] for post in thread.posts if "(part" in post["text"]] == [" 1 of 3)"]
    [ending] = thread.every_card
    assert "Withdrawn" in text_of(ending) and not any(map(live_buttons, thread.posts))


async def test_a_long_card_that_was_begun_in_messages_is_finished_in_them(team):
    """As an earlier release leaves it: the first of many parts is posted, and no file."""
    team.slack.rate_limits = False
    team.slack.fail("files.getUploadURLExternal", hang := Hang(until=asyncio.Event()))
    words = [f"word{number:05}" for number in range(6_000)]
    team.model.script(call("deploy", service="\n".join(words)), done())
    thread = await team.ask()
    await hang.reached.wait()
    await team.bot.kill()
    [(stored,)] = team.query("SELECT CAST(notice AS TEXT) FROM outbox WHERE lane = 'posts'")
    first, *rest = cards.approval(ApprovalRequest.model_validate_json(stored))
    team.execute(f"""UPDATE outbox SET parts = '["{thread.ts}"]' WHERE lane = 'posts'""")
    await team.restart()
    card = await thread.card()
    assert len(thread.posts) == len(rest) > 3 and attached(team, thread) == []
    shown = str(first.blocks) + str(thread.posts)
    assert all(word in shown for word in words)
    await thread.click(card, "Approve")
    await thread.settled(card)
    await team.idle()
    assert not thread.saying("word01000")  # Its earlier messages are gone.
    await thread.click(thread.now(card), "Details")
    assert "in the audit log" in text_of(await team.slack.until(lambda: team.slack.modal(ANA)))


@pytest.mark.parametrize("has_file", [True, False])
async def test_an_answer_of_hundreds_of_messages_comes_as_a_file(team, has_file):
    if not has_file:
        team.slack.fail("files.getUploadURLExternal", Error("file_uploads_disabled"))
    answer = "\n\n".join(f"| table {number} |\n|---|\n| cell |" for number in range(300))
    team.model.script(done(answer))
    thread = await team.ask()
    beginning = text_of(await thread.says("This is only the beginning"))
    await team.idle()
    assert "table 0" in beginning and ("Slack refused the file" in beginning) != has_file
    assert attached(team, thread) == [answer] * has_file
    assert len(thread.posts) == 1 + has_file
