"""Threads that outgrow the prompt."""

from itertools import count

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.model import text as text_block
from tests.support.team import BEN, OPS, done


def is_compaction(request):
    return not request.tools


async def test_a_thread_of_300_turns_is_compacted_with_no_rejected_request(office):
    office.configure("[agent]\nmax_turns = 400\ncompact_at = 9000\n")
    office.model.context_window = 10_000
    turns = count()

    def respond(request):
        if is_compaction(request):
            return text_block("Notes: items were read.")
        turn = next(turns)
        if turn == 0:
            plan = call("write_plan", steps=["Read everything"], gaps=["The last item"])
            return ScriptedReply(
                plan, call("read_orders", rows=2000), call("deploy", service="api")
            )
        return call("read_item", name=f"{turn} " * 40) if turn < 300 else done()

    office.model.respond = respond
    await office.start()
    thread = await office.ask("read all the items")
    await thread.click(await thread.card(), "Deny")
    await thread.says("All done.", timeout=100)

    assert sum(map(is_compaction, office.model.requests)) > 3
    opening = office.model.requests[-1].messages[0]["content"][0]["text"]
    for kept in ["read all the items", "Read everything", "The last item", "result_1", "Notes:"]:
        assert kept in opening
    assert 'deploy(service="api", env="production"): denied, decided by U0ANA' in opening
    assert office.query("SELECT count(*) FROM transcript WHERE role = 'assistant'") == [(301,)]


@pytest.mark.quick
async def test_a_long_thread_is_usable_on_first_mention_in_a_small_window(team):
    team.model.context_window = 20_000
    team.model.respond = lambda request: text_block("Notes.") if is_compaction(request) else done()
    thread = await team.post("The topic")
    for number in range(1000):
        await team.slack.say(BEN, OPS, f"remark {number} " * 8, thread_ts=thread.ts, events=())
    await thread.mention("sum this up")
    await thread.says("All done.", timeout=100)

    *parts, last = team.model.requests
    read = "".join(part.text for part in parts)
    assert "The topic" in read and "remark 999" in read and "sum this up" in last.text
    assert team.model.rejected and all("too long" in why for why in team.model.rejected)
    team.model.rejected.clear()  # Only the API can say that its window is this small.
