"""The HTTP API does what its OpenAPI description says."""

import asyncio
import sys
from pathlib import Path

from tests.support.client import TOKEN, Client, ci_config

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
SETTINGS = f"""
seed = 20
headers = {{ Authorization = "Bearer {TOKEN}" }}
[dictionaries.actions]
values = ["plan", "deploy"]
[parameters]
"body.action" = {{ dictionary = "actions", probability = 0.8 }}
[generation]
max-examples = 60
database = "none"
allow-x00 = false  # The description cannot say that arguments hold no NUL, at any depth.
"""


async def test_schemathesis_finds_no_fault(office):
    no_limits = "requests_per_minute = 1_000_000\nmax_open = 10_000"
    office.slack.rate_limits = False
    await office.start_with(ci_config('approval_timeout = "200ms"', no_limits))
    (office.folder / "schemathesis.toml").write_text(SETTINGS)

    run = await asyncio.create_subprocess_exec(
        *(SCHEMATHESIS, "run", f"{office.url}/v1/openapi.json", "--checks", "all"),
        "--exclude-checks=use_after_free",  # A cancelled request can still be read.
        cwd=office.folder,
        env={},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        print((await run.stdout.read()).decode())
        assert await run.wait() == 0
    finally:
        if run.returncode is None:
            run.kill()

    reached = {state for (state,) in office.query("SELECT state FROM calls")}
    assert reached >= {"refused", "withdrawn", "expired"}
    assert reached & {"succeeded", "failed"}


async def test_what_no_route_can_read_gets_an_error_in_json(office):
    await office.start_with(ci_config())
    for path in ("", "approval", "approvals/", "approvals/a/b", "a%0Ab"):
        status, body = await Client(office).send("GET", path)
        assert (status, body["error"]) == (404, "not_found")
    assert (await Client(office).send("POST", "openapi.json"))[0] == 405
    for wait in ("-1", "nan", "soon", "1&wait=2"):
        assert (await Client(office).send("GET", f"approvals/a?wait={wait}"))[0] == 400

    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Encoding": "gzip"}
    url = f"{office.url}/v1/approvals/a/consume"
    async with office.http.post(url, headers=headers, data="not gzip at all") as response:
        assert (response.status, (await response.json())["error"]) == (400, "bad_request")


async def test_without_a_client_there_is_no_description(team):
    async with team.http.get(f"{team.url}/v1/openapi.json") as response:
        assert (response.status, response.content_type) == (404, "text/plain")
