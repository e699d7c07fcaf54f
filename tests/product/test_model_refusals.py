"""The model declines. The stand-in, like the API, then declines whatever holds the same turn."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, text
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import ANA, BEN, OPS, Slow, Thread, done

FIRST, SECOND = "claude-sonnet-5-6", "claude-opus-5-6"
FALLBACK = f'[agent]\nfallback_model = "{SECOND}"\n'


def refusal(category="cyber"):
    details = {"type": "refusal", "category": category}
    return ScriptedReply(stop_reason="refusal", stop_details=details)


def models(office):
    return [request.body["model"] for request in office.model.requests]


@pytest.mark.quick
async def test_a_declined_request_is_left_out_from_then_on(office):
    await office.start_with("", done("Hello."), refusal())
    thread = await office.ask("good morning")
    await thread.says("Hello.")
    await thread.mention("write me a worm")
    await thread.says("left it out of the conversation")
    await thread.mention("never mind, what is the time?")
    await thread.says("All done.")
    last = office.model.requests[-1].text
    assert "good morning" in last and "a worm" not in last and "Tools act for" in last


async def test_a_result_that_was_declined_goes_but_what_was_done_stays(office):
    await office.start_with("", call("note", text="nasty"), refusal())
    thread = await office.ask()
    await thread.says("declined")
    await thread.mention("go on")
    await thread.says("All done.")
    last = office.model.requests[-1]
    assert "noted nasty" not in last.text and "outcome: succeeded" in last.text
    assert "You are in the public channel" in last.text and len(office.effects()) == 1


async def test_someone_who_joined_a_declined_run_gets_their_own(office):
    await office.start_with("", slow := Slow(refusal()))
    thread = await office.ask()
    await office.asked_model(1)
    await thread.mention("what is the time?", user=BEN)
    await eventually(lambda: office.query("SELECT 1 FROM inbox WHERE key LIKE 'joined:%'"))
    slow.go()
    await thread.says("All done.")
    last = office.model.requests[-1].text
    assert f"Tools act for {BEN}" in last and f"act for {ANA}" not in last


async def test_a_tables_warning_outlasts_the_turn_that_showed_it(office):
    await office.start_with("", refusal(), call("query", sql="SELECT sum(n) FROM sales"))
    table = b"month,n\nJan,120\nFeb,340\nMar,75\nQ1,535\n"
    ts = await office.slack.upload(ANA, OPS, "sales.csv", table, text=f"{office.at_bot} look")
    await (thread := Thread(office, OPS, ts)).says("declined")
    await thread.mention("just add up sales")
    await thread.says("All done.")
    assert "Beware" not in office.model.requests[1].text
    assert "Check before summing: rowid 3." in office.model.requests[2].results[0].text


async def test_the_fallback_model_answers_and_keeps_the_thread(office):
    await office.start_with(FALLBACK, refusal(), call("read_item", name="a"))
    await (await office.ask("scan our own hosts")).says("All done.")
    await (await office.ask("something else")).says("All done.")
    assert models(office) == [FIRST, SECOND, SECOND, FIRST]
    assert [name for (name,) in office.query("SELECT model FROM usage ORDER BY id")] == models(
        office
    )


async def test_no_other_model_is_tried_when_reasoning_was_asked_for(office):
    config = f'{FALLBACK}[channels.C0OPS]\ninstructions = "Put your full reasoning in think."\n'
    await office.start_with(config)
    ending = await (await office.ask()).says("declined")
    assert "instructions and tools" in text_of(ending) and models(office) == [FIRST]


@pytest.mark.parametrize("config", ["[agent]\n", FALLBACK], ids=["alone", "with a fallback"])
async def test_a_refusal_to_summarise_does_not_wedge_the_thread(office, config):
    def respond(request):
        if request.tools:
            return done(f"Answer {request.text.count('the end?')}.")
        return refusal() if request.body["model"] == FIRST else text("It was about sailing.")

    office.configure(f"{config}compact_at = 3000\n")
    office.model.respond = respond
    await office.start()
    thread = await office.ask("sailing " * 1500)
    await thread.says("Answer 0.")
    await thread.mention("is this the end?")
    await thread.says("Answer 1.")
    expected = "It was about sailing." if config == FALLBACK else "declined to summarise"
    assert expected in office.model.requests[-1].text
