"""Anthropic's web search, which runs inside a reply and may be left unfinished by one."""

import asyncio

import pytest

from sayso_handlers.standins.model import (
    ScriptedReply,
    call,
    cited,
    search,
    text,
    unfinished_search,
)
from tests.support.team import DEV, done

ON = "[channels.C0OPS]\nweb_search = true\n"


def kinds(request):
    return {block["type"] for message in request.messages for block in message["content"]}


def paused():
    return ScriptedReply(text("Let me look."), unfinished_search("tea"), stop_reason="pause_turn")


@pytest.mark.quick
async def test_it_is_offered_where_it_is_on_and_its_blocks_go_back_unchanged(office):
    office.configure(ON)
    await office.start()
    office.model.script(
        ScriptedReply(
            *search("sencha"), cited("Brew at 70 °C."), call("think", thought="Found it.")
        ),
        paused(),
        ScriptedReply(unfinished_search("oolong"), call("think", thought="One more.")),
        done("At 70 °C."),
        done("No search here."),
    )
    await (await office.ask()).says("At 70 °C.")
    await (await office.ask(channel=DEV)).says("No search here.")

    *searching, elsewhere = office.model.requests
    assert all("web_search" in request.tools for request in searching)
    assert "web_search" not in elsewhere.tools
    sent_back = [m["content"] for m in searching[-1].messages if m["role"] == "assistant"]
    assert sent_back == office.model.replies[:3]
    assert office.query("SELECT SUM(web_searches) FROM usage") == [(3,)]


async def test_a_message_may_come_during_an_unfinished_search(office):
    office.configure(ON)
    await office.start()
    beside_a_call = ScriptedReply(unfinished_search("tea"), call("think", thought="Searching."))
    for reply in (beside_a_call, paused()):
        heard, asked = asyncio.Event(), len(office.model.requests)

        async def once_heard(_, heard=heard, reply=reply):
            await heard.wait()
            return reply

        office.model.script(once_heard, done("Green it is."))
        thread = await office.ask()
        await office.asked_model(asked + 1)
        await thread.mention("only green tea")
        await office.slack.acked()
        heard.set()

        await thread.says("Green it is.")
        assert "only green tea" in office.model.requests[-1].new_text


async def test_it_can_be_turned_off_in_mid_thread_and_in_mid_search(office):
    office.configure(ON)
    await office.start()
    office.model.script(
        ScriptedReply(*search("sencha"), cited("Brew at 70 °C."), done("At 70 °C.")),
        paused(),
        lambda _: asyncio.Future(),
        done("I cannot search now."),
    )
    thread = await office.ask()
    await thread.says("At 70 °C.")
    await thread.mention("and oolong?")
    await office.asked_model(3)

    office.configure()
    await office.restart()

    await thread.says("I cannot search now.")
    last = office.model.requests[-1]
    assert "web_search" not in last.tools
    assert not kinds(last) & {"server_tool_use", "web_search_tool_result"}
    assert "Brew at 70 °C." in last.text


@pytest.mark.parametrize("finish", ["done", "text"])
async def test_a_cited_answer_keeps_its_spacing_and_links_its_sources(office, finish):
    blocks = [*search("sencha"), cited("Brew at 70 °C."), text(" "), cited("Wait a minute.")]
    answer = "Brew at 70 °C. Wait a minute."
    reply = ScriptedReply(*blocks, *([done(answer)] if finish == "done" else []))
    await office.start_with(f'{ON}finish = "{finish}"\n', reply, done("Again."))
    thread = await office.ask()
    assert "https://tea.example/sencha" in str(await thread.says(answer))
    await thread.mention("thanks")
    await office.asked_model(2)  # No blank block goes back.
