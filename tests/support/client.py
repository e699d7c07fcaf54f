"""Another program, which asks a running Sayso for approvals."""

from itertools import count

from tests.support.team import BEN, CY, OPS, Thread

TOKEN = "made-up-token-of-the-ci"
_keys = count()


def ci_config(channel="", client="", tools='ci__deploy = "ask", ci__plan = "allow"'):
    return f"""
[clients.ci]
token = "{TOKEN}"
channel = "#ops"
{client}
[channels.{OPS}]
tools = {{ {tools} }}
approvers = ["{BEN}", "{CY}"]
{channel}
"""


class Client:
    """Each method returns the HTTP status and the body."""

    def __init__(self, team, token=TOKEN, url=None):
        self.team, self.token, self.url = team, token, url

    async def send(self, method, path, key=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        headers |= {"Idempotency-Key": key} if key else {}
        url = f"{self.url or self.team.url}/v1/{path}"
        async with self.team.http.request(method, url, headers=headers, **options) as response:
            return response.status, await response.json()

    async def post(self, action="deploy", arguments=None, reason="", key=None):
        body = {"action": action, "arguments": arguments or {"env": "prod"}, "reason": reason}
        return await self.send("POST", "approvals", key or f"key-{next(_keys)}", json=body)

    async def ask(self, *arguments, **options):
        """The body alone."""
        status, request = await self.post(*arguments, **options)
        assert status == 200, request
        return request

    async def decision(self, request, wait=20):
        """The body alone."""
        status, now = await self.send("GET", f"approvals/{request['id']}?wait={wait}")
        assert status == 200, now
        return now

    async def cancel(self, request):
        return await self.send("DELETE", f"approvals/{request['id']}")

    async def consume(self, request, **body):
        body = {"arguments": request["arguments"]} | body
        return await self.send("POST", f"approvals/{request['id']}/consume", json=body)

    async def report(self, request, **body):
        return await self.send("POST", f"approvals/{request['id']}/outcome", json=body)


def roots(team, channel=OPS):
    messages = team.slack.channels[channel].messages.values()
    return [
        message
        for message in messages
        if message.get("bot_id") and message.get("thread_ts") in (None, message["ts"])
        if message["text"].startswith("Approval wanted")
    ]


async def thread_of_request(team, number=1, channel=OPS):
    await team.slack.until(lambda: len(roots(team, channel)) >= number)
    return Thread(team, channel, roots(team, channel)[number - 1]["ts"])
