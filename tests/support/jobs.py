"""A team that has the tools of job_tools.py, and a CI server of its own."""

import asyncio
import shutil
import socket
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from tests.support.process import eventually
from tests.support.team import done


class CiServer:
    def __init__(self, team):
        self._team = team
        self.jobs = []
        self.polls = 0
        self.is_down = False
        self.answers = asyncio.Event()  # While it is clear, a start gets no answer.
        self.answers.set()

    async def start(self, request):
        self.jobs.append({"status": "running", **await request.json()})
        number = len(self.jobs) - 1
        await self.answers.wait()
        return web.json_response({"id": str(number)})

    async def status(self, request):
        self.polls += 1
        if self.is_down:
            raise web.HTTPBadGateway
        return web.json_response(self.jobs[int(request.match_info["id"])])

    async def job(self, number=0):
        await eventually(lambda: len(self.jobs) > number)
        return self.jobs[number]

    async def notify(self, body="rolled back", query="", *, number=0, method="POST"):
        """A restart changes the bot's port, as a proxy in front of it would hide."""
        path = (await self.job(number))["notify"].partition("/callbacks")[2]
        url = f"{self._team.url}/callbacks{path}{query}"
        async with self._team.http.request(method, url, data=body) as response:
            return response.status


@asynccontextmanager
async def ci_server(team):
    ci, app = CiServer(team), web.Application()
    app.add_routes([web.post("/jobs", ci.start), web.get("/jobs/{id}", ci.status)])
    runner = web.AppRunner(app, shutdown_timeout=0)
    await runner.setup()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        await web.SockSite(runner, listener).start()
        team.variables["CI_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield ci
        finally:
            ci.answers.set()
            await runner.cleanup()


def configure(office, config="", mode="allow", top="", for_each="auto"):
    """`config` follows the table [defaults]."""
    shutil.copy(Path(__file__).with_name("job_tools.py"), office.folder)
    tools = '[tools]\npython = ["ops_tools.py", "job_tools.py"]\n'
    modes = f'{{ "*" = "{mode}", wait = "allow", for_each = "{for_each}" }}'
    (office.folder / "sayso.toml").write_text(
        f"{top}\n{tools}[defaults]\ntools = {modes}\n{config}"
    )


async def open_office(office, *steps, **options):
    """Its model takes these steps, and then always finishes."""
    configure(office, **options)
    office.model.script(*steps)
    office.model.respond = lambda request: done()
    await office.start()
