"""Other providers' clients, and the fallback model."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from sayso_handlers.standins.model import ApiError, call, text
from tests.support.team import done

KEY = "made-up-provider-key"
VERTEX = "/projects/p/locations/eu/publishers/anthropic/models/{}:streamRawPredict"
SONNET, HAIKU = "claude-sonnet-5-6", "claude-haiku-5-5"


@pytest.mark.parametrize(
    ("name", "table", "path", "reviewer"),
    [
        ("bedrock", 'region = "eu-west-1"', "/v1/messages", f"anthropic.{HAIKU}"),
        (
            "vertex",
            'region = "eu"\nproject = "p"\n[channels.C0OPS]\nweb_search = true',
            VERTEX,
            HAIKU,
        ),
        ("foundry", "", "/v1/messages", SONNET),  # It has only the models that were deployed.
    ],
    ids=["bedrock", "vertex", "foundry"],
)
@pytest.mark.quick
async def test_a_cloud_is_reached_through_its_own_client(office, name, table, path, reviewer):
    """The front door checks the client's address and key, and passes the request on."""

    async def front_door(request):
        body = {"model": request.path.rpartition("/")[2].partition(":")[0], **await request.json()}
        assert request.path == path.format(body["model"])
        assert KEY in " ".join(request.headers.values())
        assert office.model.api_key not in " ".join(request.headers.values())
        body.pop("anthropic_version", None)
        headers = {"authorization": f"Bearer {office.model.api_key}", "anthropic-version": "1"}
        url = f"{office.model.url}/v1/messages"
        async with office.http.post(url, json=body, headers=headers) as answer:
            return web.Response(body=await answer.read(), content_type=answer.content_type)

    app = web.Application()
    app.router.add_post("/{path:.*}", front_door)
    office.model.platform = name
    async with TestServer(app, host="127.0.0.1") as server:
        url = json.dumps(str(server.make_url("")))
        provider = f'[provider]\nname = "{name}"\nkey = "{KEY}"\nurl = {url}\n{table}\n'
        office.configure(f'[agent]\nreview = "writes"\n{provider}')
        opinion = text('{"verdict": "accept", "reason": "It fits.", "confidence": 1}')
        office.model.script(call("note", text=KEY), opinion, done())
        await office.start()
        await (await office.ask()).says("All done.")
    assert office.effects()[0]["text"] == "[redacted]"
    assert office.model.requests[1].body["model"] == reviewer
    assert office.query("SELECT count(*) FROM usage WHERE cost > 0") == [(3,)]


async def test_an_overload_goes_to_the_fallback_model_for_that_turn(office):
    office.configure('[agent]\nfallback_model = "claude-opus-5-6"\n')
    office.model.script(ApiError(529, "overloaded_error"), call("read_item", name="a"), done())
    await office.start()
    await (await office.ask()).says("All done.")
    models = ["claude-sonnet-5-6", "claude-opus-5-6", "claude-sonnet-5-6"]
    assert [request.body["model"] for request in office.model.requests] == models
    assert [name for (name,) in office.query("SELECT model FROM usage ORDER BY id")] == models
