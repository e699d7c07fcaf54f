"""Images, PDFs and web search, through the real SDK."""

import base64
import io

import anthropic
import pytest
from PIL import Image
from pypdf import PdfWriter

from sayso_handlers.standins.model import ScriptedReply, cited, search, text, unfinished_search
from tests.handlers.standins.model.test_rejections import (
    HI,
    assistant,
    request,
    result,
    send,
    use,
    user,
)

TOOLS = [{"type": "web_search_20260318", "name": "web_search"}]


def block(type, media_type, data):
    encoded = base64.b64encode(data).decode()
    return {"type": type, "source": {"type": "base64", "media_type": media_type, "data": encoded}}


def image(width=1, media_type="image/png"):
    Image.new("1", (width, 1)).save(saved := io.BytesIO(), "PNG")
    return block("image", media_type, saved.getvalue())


def pdf(pages=1, password=None):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(10, 10)
    if password:
        writer.encrypt(password)
    writer.write(saved := io.BytesIO())
    return block("document", "application/pdf", saved.getvalue())


async def test_media_is_checked_against_its_bytes_and_the_limits(model, claude):
    async def show(*blocks):
        await send(claude, {"model": "claude-haiku-4-5", "messages": [user(*blocks)]})

    model.respond = lambda _: text("fine")
    await show(image(8000), *[image()] * 19, pdf(100))
    for why, blocks in [
        ("does not match", [image(media_type="image/jpeg")]),
        ("Could not process", [block("image", "image/png", b"<html>")]),
        ("8000 pixels", [image(8001)]),
        ("2000 pixels", [image(2001), *[image()] * 20]),
        ("100 images", [image()] * 101),
        ("100 PDF pages", [pdf(100), pdf()]),
        ("password", [pdf(password="made-up")]),
        ("not valid", [block("document", "application/pdf", b"<html>")]),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=why):
            await show(*blocks)


async def test_a_search_streams_with_citations_and_is_counted(model, claude):
    model.script(ScriptedReply(*search("tea"), cited("Brew it."), thinking=False))
    async with claude.messages.stream(**request(tools=TOOLS)) as stream:
        message = await stream.get_final_message()
    asked, found, said = message.content
    assert (asked.input, found.tool_use_id) == ({"query": "tea"}, asked.id)
    assert [citation.url for citation in said.citations] == [found.content[0].url]
    assert message.usage.server_tool_use.web_search_requests == 1


async def test_a_search_must_come_back_whole_and_be_left_to_finish(model, claude):
    (asked, found), said, pending = search("tea"), cited("Brew it."), unfinished_search("more")
    altered = found | {"content": [found["content"][0] | {"encrypted_content": "x"}]}
    miscited = said | {"citations": [said["citations"][0] | {"encrypted_index": "x"}]}
    waiting = [HI, assistant(pending, use())]
    for why, messages, tools in [
        ("encrypted_content", [HI, assistant(asked, altered), HI], TOOLS),
        ("encrypted_index", [HI, assistant(asked, found, miscited), HI], TOOLS),
        ("no `server_tool_use`", [HI, assistant(found), HI], TOOLS),
        ("only tool results", [*waiting, user(result(), text("and"))], TOOLS),
        ("an earlier search", [*waiting, user(result()), assistant(said), HI], TOOLS),
        ("needs the `web_search` tool", [*waiting, user(result())], []),
        ("must be 'web_search'", [HI], [TOOLS[0] | {"name": "web_fetch"}]),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=why):
            await send(claude, {"messages": messages, "tools": tools})

    model.script(said)
    finished = await send(claude, {"messages": [*waiting, user(result())], "tools": TOOLS})
    assert finished.content[0].tool_use_id == pending["id"]
