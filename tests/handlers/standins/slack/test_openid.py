import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from yarl import URL

BACK = "https://sayso.example/back"


async def authorize(slack, **changes):
    """Where the browser is sent, or else what the page says."""
    slack.user_scopes, slack.redirect_urls = {"openid"}, [BACK, "http://sayso.example/back"]
    query = {"response_type": "code", "scope": "openid", "client_id": slack.client_id}
    query |= {"redirect_uri": BACK, "state": "s", **changes}
    url = URL(slack.api_url).with_path("/openid/connect/authorize").with_query(query)
    async with (
        aiohttp.ClientSession() as http,
        http.post(url, data={"user": "U0ANA"}, allow_redirects=False) as response,
    ):
        return response.headers.get("Location") or await response.text()


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"client_id": "1"}, "invalid_client_id"),
        ({"redirect_uri": f"{BACK}door"}, "bad_redirect_uri"),
        ({"redirect_uri": "http://sayso.example/back"}, "bad_redirect_uri"),
        ({"scope": "openid,chat:write"}, "invalid_scope"),
        ({"response_type": "token"}, "unsupported_response_type"),
    ],
)
async def test_a_flawed_request_sends_nobody_back(slack, changes, error):
    assert error in await authorize(slack, **changes)
    assert [violation.error for violation in slack.violations] == [error]


async def test_a_code_works_once_for_its_own_client_and_address(slack, web):
    async def exchange(code, secret=slack.client_secret, back=BACK):
        try:
            return (await web.openid_connect_token(slack.client_id, secret, code, back))["ok"]
        except SlackApiError as error:
            return error.response["error"]

    first, second = [URL(await authorize(slack)).query["code"] for _ in range(2)]
    assert await exchange(first, secret="wrong") == "bad_client_secret"
    assert await exchange(first, back=None) == "bad_redirect_uri"
    assert [await exchange(second), await exchange(second)] == [True, "invalid_code"]
