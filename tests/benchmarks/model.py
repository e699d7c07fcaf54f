"""The model, in a process of its own. For each line of input it reports on the requests so far."""

import asyncio
import json
import sys

from sayso_handlers.standins.model import ModelServer, call, text

_ONE_CALL = {
    "Refund these": call("for_each", tool="refund", sql="SELECT * FROM refunds"),
    "Roll back": call("roll_back", service="api"),
}


def next_step(request):
    for words, step in _ONE_CALL.items():
        if words in json.dumps(request.messages[0]):
            return call("done", summary="All done.") if request.results else step
    last = request.results[-1].text if request.results else ""
    if "is healthy" in last:
        return call("deploy", service="api", version="2.1")
    if "Deployed" not in last:
        return call("service_status", service="api")
    answer = last.splitlines()[-1]
    return call("done", summary=answer) if "done" in request.tools else text(answer)


def count_extensions(requests):
    """How many follow an earlier request, and how many of those start with all of it, unchanged."""
    seen, following, extending = set(), 0, 0
    for request in requests:
        *_, before = [None, *(n for n, m in enumerate(request.messages) if m["role"] != "user")]
        head = {key: value for key, value in request.body.items() if key != "messages"}
        if before is not None:
            following += 1
            extending += json.dumps([head, request.messages[:before]]) in seen
        seen.add(json.dumps([head, request.messages]))
    return following, extending


async def main(latency):
    async def respond(request):
        await asyncio.sleep(latency)
        return next_step(request)

    async with ModelServer() as server:
        server.respond = respond
        print(json.dumps([server.url, server.api_key]), flush=True)
        while await asyncio.to_thread(sys.stdin.readline):
            following, extending = count_extensions(server.requests)
            report = {"requests": len(server.requests), "rejected": server.rejected}
            print(json.dumps(report | {"following": following, "extending": extending}), flush=True)
            for kept in (server.requests, server.replies, server.usages):
                kept.clear()


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1])))
