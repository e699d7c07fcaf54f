"""fetch_url. Only servers that these tests start on loopback are ever contacted."""

import gzip
import socket
from ipaddress import ip_network

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from sayso_tools.builtin.web import web_tools
from sayso_tools.builtin.web.addresses import is_permitted
from sayso_tools.builtin.web.config import Fetch
from sayso_tools.contract import MAX_RESULT_BYTES, ToolContext, ToolError
from sayso_tools.declared import declared_tools
from sayso_tools.declared.config import HttpTool
from tests.tools.builtin.data.test_reading import pdf

quick = settings(derandomize=True, deadline=None, database=None, max_examples=200)
CONTEXT = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="call-1")
PRIVATE = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12"
PRIVATE += " 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3"
PRIVATE_6 = "::/96 fc00::/7 fe80::/10 fec0::/10 ff00::/8 64:ff9b:1::/48 2001::/32"


class Site(RawTestServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__(self._handle, host=host)
        self.pages, self.seen, self.requests = {}, [], []

    async def _handle(self, request):
        self.seen.append(request.path)
        self.requests.append(request)
        return web.Response(**self.pages.get(request.path, {"status": 404}))

    def redirect(self, path, to):
        self.pages[path] = {"status": 302, "headers": {"Location": str(to)}}


@pytest.fixture
async def site():
    async with Site() as server:
        yield server


async def fetch(url, allow_networks=("127.0.0.1",), hosts=(), proxy=None):
    [tool] = web_tools(Fetch(allow_networks=allow_networks, hosts=hosts, proxy=proxy))
    return await tool.run(tool.validate({"url": str(url)}), CONTEXT)


def addresses_in(networks):
    return st.one_of(st.ip_addresses(network=network) for network in networks.split())


@quick
@given(addresses_in(PRIVATE), addresses_in(PRIVATE_6))
def test_the_classifier_refuses_private_addresses_however_they_are_wrapped(four, six):
    six_to_four = f"2002:{four.packed.hex(':', 2)}::1"
    for address in (four, six, f"::ffff:{four}", f"64:ff9b::{four}", six_to_four):
        assert not is_permitted(str(address))


def test_the_classifier_permits_public_addresses_and_allowed_networks():
    assert all(map(is_permitted, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))
    assert not any(map(is_permitted, ["fe80::1%eth0", "127.1", ""]))
    assert is_permitted("10.20.0.1", [ip_network("10.20.0.0/16")])
    assert not is_permitted("10.21.0.1", [ip_network("10.20.0.0/16")])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
async def test_loopback_is_refused_under_any_name_even_if_listed(site, host):
    with pytest.raises(ToolError, match=r"private address|not a valid"):
        await fetch(f"http://{host}:{site.port}/", allow_networks=(), hosts=["localhost"])
    assert site.seen == []


async def test_a_redirect_is_followed_only_to_the_same_or_a_listed_host(site):
    elsewhere = f"http://localhost:{site.port}/end"
    site.redirect("/start", "middle")
    site.redirect("/middle", elsewhere)
    site.pages["/end"] = {"text": "arrived"}
    assert elsewhere in await fetch(site.make_url("/start"))
    assert site.seen == ["/start", "/middle"]
    assert await fetch(site.make_url("/start"), hosts=["localhost"]) == "arrived"


async def test_the_address_is_checked_on_every_hop(site):
    async with Site("127.0.0.2") as inner:
        site.redirect("/", inner.make_url("/"))
        with pytest.raises(ToolError, match="private address"):
            await fetch(site.make_url("/"), hosts=["127.0.0.2"])
        assert inner.seen == []


@pytest.mark.parametrize(
    ("to", "words"), [("/", "more than 10"), ("data:,x", "not a plain"), ("/gone", "HTTP 404")]
)
async def test_a_redirect_that_leads_nowhere_fails(site, to, words):
    site.redirect("/", to)
    with pytest.raises(ToolError, match=words):
        await fetch(site.make_url("/"))


async def test_a_page_becomes_readable_text(site):
    html = """<title>Café</title><style>p {}</style><nav>Menu</nav><script>run()</script>
    <h1>Prices</h1><p>See <a href="more">max_count</a> <img alt="a chart" src="data:,x"></p>"""
    site.pages["/a/b"] = {"body": html.encode("cp1252"), "content_type": "text/html"}
    link = f"[max_count]({site.make_url('/a/more')})"
    page, _, note = (await fetch(site.make_url("/a/b"))).rpartition("\n\n")
    assert page == f"Café\n\n# Prices\n\nSee {link} a chart" and "read as windows-1252" in note
    japanese = '<meta charset="shift_jis"><p>価格'.encode("shift_jis")
    site.pages["/jp"] = {"body": japanese, "content_type": "text/html"}
    assert await fetch(site.make_url("/jp")) == "価格"
    site.pages["/deep"] = {"text": "<div>" * 1_500 + "deep", "content_type": "text/html"}
    assert await fetch(site.make_url("/deep")) == "deep"


async def test_other_types_come_whole_or_are_named(site):
    table = "имя,n\n" * 100_000
    site.pages["/csv"] = {"text": table, "content_type": "text/csv", "charset": "koi8-r"}
    site.pages["/png"] = {"body": b"\x89PNG", "content_type": "image/png"}
    site.pages["/zip"] = {"body": b"PK\3\4\0\0\1\2", "content_type": "application/zip"}
    assert await fetch(site.make_url("/csv")) == table
    assert (await fetch(site.make_url("/png"))).images == [b"\x89PNG"]
    assert "8 bytes of application/zip" in await fetch(site.make_url("/zip"))


async def test_a_pdf_comes_as_its_text_whatever_it_is_served_as(site):
    site.pages["/a"] = {"body": pdf(2, "Terms"), "content_type": "application/octet-stream"}
    site.pages["/scan"] = {"body": pdf(1, ""), "content_type": "application/pdf"}
    assert "[Page 2]\nTerms" in await fetch(site.make_url("/a"))
    with pytest.raises(ToolError, match="no text"):
        await fetch(site.make_url("/scan"))


@pytest.fixture
async def proxy():
    """It answers for itself, and passes nothing on."""
    async with Site("127.0.0.3") as server:
        server.pages["/"] = {"text": "by proxy"}
        yield server


async def test_a_proxy_needs_no_allowance_but_each_target_does(site, proxy):
    address = str(proxy.make_url("").with_user("ana").with_password("made-up"))
    assert await fetch(site.make_url("/"), proxy=address) == "by proxy"
    [request] = proxy.requests
    assert request.headers["Proxy-Authorization"] == "Basic YW5hOm1hZGUtdXA="
    for host in ("127.0.0.1", "localhost", "127.0.0.1.", "[::ffff:127.0.0.1]"):
        with pytest.raises(ToolError, match="private address"):
            await fetch(f"http://{host}:{site.port}/", allow_networks=(), proxy=address)
    proxy.redirect("/hop", proxy.make_url("/"))
    with pytest.raises(ToolError, match="private address"):
        await fetch(site.make_url("/hop"), hosts=["127.0.0.3"], proxy=address)
    assert (proxy.seen, site.seen) == (["/", "/hop"], [])


async def test_a_name_that_only_the_proxy_knows_is_left_to_it(proxy, monkeypatch):
    def unknown(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert await fetch("http://docs.example/", proxy=str(proxy.make_url(""))) == "by proxy"
    assert proxy.requests[0].host == "docs.example"


async def test_an_http_tool_takes_a_proxy_whose_refusal_is_a_plain_failure(site, proxy, tmp_path):
    def tool(url, **keys):
        table = HttpTool(description="Send.", risk="write", method="POST", url=str(url), **keys)
        return declared_tools({"send": table}, {}, tmp_path)[0]

    url, address = site.make_url("/"), str(proxy.make_url(""))
    assert await tool(url, proxy=address).run({}, CONTEXT) == "by proxy"
    assert tool(url, proxy=address).fingerprint == tool(url).fingerprint
    proxy.pages.clear()
    with pytest.raises(ToolError, match="proxy refused"):
        await tool(url.with_scheme("https"), proxy=address).run({}, CONTEXT)
    assert site.seen == []


@pytest.mark.parametrize("proxy", ["proxy:3128", "socks5://proxy:1080", "http://", "http://a/b"])
def test_a_proxy_is_an_http_address(proxy):
    with pytest.raises(ValidationError, match="an HTTP proxy"):
        Fetch(proxy=proxy)


async def test_a_compressed_bomb_is_refused(site):
    bomb = gzip.compress(bytes(MAX_RESULT_BYTES + 1), 1)
    site.pages["/"] = {"body": bomb, "headers": {"Content-Encoding": "gzip"}}
    with pytest.raises(ToolError, match="over 100,000,000 bytes"):
        await fetch(site.make_url("/"))


def test_only_a_listed_host_needs_no_approval():
    [tool] = web_tools(Fetch(hosts=["Docs.example", "*.wiki.example", "bücher.example", "::1"]))
    for host in [
        "docs.example",
        "DOCS.example.:8443",
        "a.b.wiki.example",
        "bücher.example",
        "[::1]",
    ]:
        assert not tool.needs_approval(tool.validate({"url": f"https://{host}/?q=1#top"}))
    for host in [
        "x.docs.example",
        "docs.example.x",
        "xwiki.example",
        "x/docs.example",
        "x#.wiki.example",
    ]:
        assert tool.needs_approval(tool.validate({"url": f"https://{host}"}))
    assert tool.needs_approval({})


@pytest.mark.parametrize("url", ["docs.example", "data:,x", "https://a@b.example", "http://[", ""])
def test_only_plain_web_addresses_are_valid(url):
    with pytest.raises(ToolError, match="url"):
        web_tools(Fetch())[0].validate({"url": url})


@pytest.mark.parametrize("host", ["https://a.example", "a.example:80", "*", "*.", "a.*.example"])
def test_a_listed_host_is_a_host_alone(host):
    with pytest.raises(ValidationError, match="a host alone"):
        Fetch(hosts=[host])
