"""HTTP tools from the config, against a server on loopback."""

import asyncio
import json
import socket
from urllib.parse import unquote

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso.settings import load_settings, load_tools
from sayso_tools.builtin.web.client import RequestFailed
from sayso_tools.contract import ToolContext, ToolError

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)
CONTEXT = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="call-1")
TRICKS = ["/", "\\", ".", "..", "?", "#", "&", "=", "%2e", "%", "@", "\r\n", " ", '"', "{a}", ";"]
values = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), max_size=4).map("".join)


class Api(RawTestServer):
    def __init__(self):
        super().__init__(self._handle, host="127.0.0.1")
        self.seen = []
        self.respond = lambda request: web.Response(text="fine")

    async def _handle(self, request):
        self.seen.append((request, await request.read()))
        return self.respond(request)


@pytest.fixture
async def api():
    async with Api() as server:
        yield server


@pytest.fixture
def declare(tmp_path):
    def declare(port, keys="", path="/", risk="write", **variables):
        head = f'[tools.http.it]\ndescription = "It."\nrisk = "{risk}"\n'
        url = f'url = "http://127.0.0.1:{port}{path}"\n'
        (tmp_path / "sayso.toml").write_text(head + url + keys)
        return load_tools(load_settings(tmp_path / "sayso.toml", variables), ())["it"]

    return declare


async def run(tool, **arguments):
    return await tool.run(tool.validate(arguments), CONTEXT)


ORDER = """
method = "post"
query = { tag = "{tags}", from = "{from}", v = 2, key = "${TOKEN}" }
headers = { Authorization = "Bearer ${TOKEN}", X-From = "{from}" }
body = { n = "{n}", note = "{n} of {{n}}", more = { tags = "{tags}", from = "{from}", on = true } }
parameters.n = { type = "integer", default = 3 }
parameters.tags = { array = true }
parameters.from = { optional = true }
"""


async def test_each_value_reaches_its_place_and_a_secret_is_never_a_placeholder(api, declare):
    secret = "made{n}up{{x}}{unknown}&{"
    tool = declare(api.port, ORDER, "/orders/{n}?fixed=1", TOKEN=secret)
    assert await run(tool, tags=["a b", "c"]) == "fine"
    [(request, body)] = api.seen
    assert (request.method, request.path) == ("POST", "/orders/3")
    query = [("fixed", "1"), ("tag", "a b"), ("tag", "c"), ("v", "2"), ("key", secret)]
    assert list(request.query.items()) == query
    assert request.headers["Authorization"] == f"Bearer {secret}"
    assert request.headers["Idempotency-Key"] == "call-1"
    assert "X-From" not in request.headers
    more = {"tags": ["a b", "c"], "on": True}
    assert json.loads(body) == {"n": 3, "note": "3 of {n}", "more": more}

    shown = (await tool.preview({"tags": ["c"]}, CONTEXT)).diff
    url = f"http://127.0.0.1:{api.port}/orders/3?fixed=1&tag=c&v=2&key=${{TOKEN}}"
    assert shown.startswith(f"POST {url}\nAuthorization: Bearer ${{TOKEN}}\n\n{{")


@pytest.mark.parametrize("place", ["path", "header", "query and body"])
def test_no_value_escapes_its_place(declare, place):
    keys = """
    method = "POST"
    query = { q = "{free}" }
    headers = { X-Note = "<{header}>" }
    body = { text = "<{free}>" }
    parameters = { path = {}, header = {}, free = {} }
    """

    @quick
    @given(values)
    @example("..")
    @example("a\r\nX-Other: 1")
    def check(value):
        name = "free" if place == "query and body" else place
        given = {"path": "p", "header": "h", "free": "f", name: value}
        try:
            runner.run(run(tool, **given))
        except ToolError as error:
            assert name != "free"
            assert str(error).startswith(f"Invalid arguments. {name}")
            assert not api.seen
            return
        request, body = api.seen.pop()
        root, first, segment, last = request.raw_path.partition("?")[0].split("/")
        assert (root, first, unquote(segment), last) == ("", "a", given["path"], "z")
        assert given["path"] and not {".", ".."} & set(given["path"].split("/"))
        assert list(request.query.items()) == [("q", given["free"])]
        assert request.headers["X-Note"] == f"<{given['header']}>"
        assert (request.host, list(request.headers)) == (usual.host, list(usual.headers))
        assert json.loads(body) == {"text": f"<{given['free']}>"}

    with asyncio.Runner() as runner:
        api = Api()
        runner.run(api.start_server())
        try:
            tool = declare(api.port, keys, "/a/{path}/z")
            runner.run(run(tool, path="p", header="h", free="f"))
            usual, _ = api.seen.pop()
            check()
        finally:
            runner.run(api.close())


def test_two_values_cannot_make_a_dot_segment_together(declare):
    tool = declare(1, "parameters = { a = {}, b = {} }", "/x/{a}{b}/y")
    with pytest.raises(ToolError, match="change the path"):
        tool.validate({"a": ".", "b": "."})


@pytest.mark.parametrize(
    ("status", "failure"), [(404, ToolError), (503, RequestFailed), (307, RequestFailed)]
)
async def test_only_a_refusal_is_known_to_have_changed_nothing(api, declare, status, failure):
    api.respond = lambda _: web.Response(status=status, text="why", headers={"Location": "/other"})
    with pytest.raises(failure, match=f"HTTP {status}"):
        await run(declare(api.port, 'method = "POST"'))
    assert len(api.seen) == 1


async def test_a_refused_connection_changed_nothing(declare):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ToolError, match="connection refused"):
            await run(declare(closed.getsockname()[1]))


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_dropped_write_is_unknown_and_is_not_sent_again(api, declare, method):
    api.respond = lambda request: request.transport.abort() or web.Response()
    with pytest.raises(RequestFailed):
        await run(declare(api.port, f'method = "{method}"'))
    assert len(api.seen) == 1


async def test_a_read_sends_no_key_and_an_empty_response_gives_its_status(api, declare):
    api.respond = lambda _: web.Response(status=204)
    assert await run(declare(api.port, risk="read")) == "HTTP 204 No Content"
    assert "Idempotency-Key" not in api.seen[0][0].headers


@pytest.mark.parametrize(
    "text", ['{"a":"b"},' * 1500, "a secret, " * 5000 + "!", "a\n" + "b" * 15_000], ids=len
)
async def test_a_long_line_is_left_whole_for_redaction(api, declare, text):
    api.respond = lambda _: web.Response(status=422, text=text)
    with pytest.raises(ToolError) as caught:
        await run(declare(api.port))
    assert str(caught.value).endswith(f"\n{text}")


def test_the_fingerprint_follows_the_definition_but_not_a_rotated_secret(declare):
    keys = 'headers = { A = "Bearer ${TOKEN}", B = "eu" }\nbody = [1]\n'

    def fingerprint(keys=keys, port="${PORT}", **variables):
        return declare(port, keys, **{"TOKEN": "made-up-1", "PORT": "1"} | variables).fingerprint

    assert fingerprint() == fingerprint(TOKEN="made-up-{2}") == fingerprint(keys + "timeout = 5")
    others = [
        fingerprint(PORT="2"),
        fingerprint(risk="read"),
        fingerprint(keys.replace("eu", "us")),
        fingerprint(keys.replace("[1]", "[2]")),
        fingerprint(keys + 'method = "PUT"'),
    ]
    assert len({fingerprint(), *others}) == 6
