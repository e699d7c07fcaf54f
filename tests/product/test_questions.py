import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.support.team import ANA, BEN, GUEST, OPS, done


@pytest.mark.quick
async def test_a_requester_answers_without_a_mention_and_a_bystander_does_not(team):
    team.model.script(call("ask_user", question="Which region?"), done())
    thread = await team.ask()
    await thread.says("Which region?")
    await thread.reply("I'd say Mars", user=BEN)
    await thread.reply(f"<@{BEN}> be serious")
    await team.idle()
    assert len(team.model.requests) == 1

    await thread.reply("eu-west")
    await thread.says("All done.")
    request = team.model.requests[1]
    assert request.results[0].text.endswith("> eu-west")
    assert "> I'd say Mars" in request.new_text
    assert request.text.count("eu-west") == 1


async def test_typed_words_beat_the_options(team):
    team.model.script(call("ask_user", question="Colour?", options=["Red", "Blue"]), done())
    thread = await team.ask()
    question = await thread.offers("Red")
    await thread.reply("I want green &amp; gold")
    await thread.says("All done.")
    assert team.model.requests[1].results[0].text.endswith("> I want green & gold")
    assert f"Answered by <@{ANA}>" in await thread.settled(question)
    await thread.click(question, "Red")
    await team.hint(ANA, "already answered")


@pytest.mark.parametrize(
    ("option", "element"),
    [("Blue", "button"), ("Blue " * 10 + "sky", "radio_buttons"), ("Blue " * 50, "radio_buttons")],
)
async def test_a_click_answers_with_the_whole_option(team, option, element):
    team.model.script(call("ask_user", question="Colour?", options=["Red", option]), done())
    thread = await team.ask()
    question = await thread.says("Colour?")
    [offer] = [block for block in question["blocks"] if block["type"] == "actions"]
    assert offer["elements"][0]["type"] == element
    assert option.strip() in text_of(question)

    await thread.click(question, buttons(question)[0], user=GUEST)
    await team.hint(GUEST, "guests")
    await thread.click(question, buttons(question)[1], user=BEN)
    await thread.says("All done.")
    assert team.model.requests[1].results[0].text.endswith(f"> {option}")
    assert (await team.runs())[0]["requesters"] == [ANA, BEN]


async def test_calls_planned_before_the_answer_do_not_run(team):
    team.model.script(
        ScriptedReply(call("ask_user", question="Sure?"), call("note", text="x")), done()
    )
    thread = await team.ask()
    await thread.says("Sure?")
    await thread.reply("no")
    await thread.says("All done.")
    assert team.effects() == []
    assert team.model.requests[1].results[1].text.startswith("Not run")


async def test_what_was_typed_before_the_question_does_not_answer_it(team):
    async def ask(request):
        early.append(await team.slack.say(ANA, OPS, "by the way", thread_ts=thread.ts, events=()))
        return call("ask_user", question="Which region?")

    early = []
    team.model.script(ask, done())
    thread = await team.ask()
    question = await thread.says("Which region?")
    await team.idle()
    await team.slack.deliver_late(OPS, early[0])
    await thread.says("All done.")
    await team.idle()
    assert "Withdrawn" in text_of(thread.now(question))
    assert "> by the way" in team.model.requests[1].new_text
