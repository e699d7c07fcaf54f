"""Every way to leave work paused. Each is a case, with a thread of its own."""

import shutil
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path

from yarl import URL

from sayso_handlers.standins.model import ApiError, ScriptedReply, call, text
from sayso_handlers.standins.slack import Hang, HttpStatus
from tests.support.client import TOKEN, Client, thread_of_request
from tests.support.process import eventually
from tests.support.team import ANA, BEN, CY, DEE, DEV, ELI, OPS, Thread, done

HERE = Path(__file__).parent
LEGAL, THRIFT, CI = "C0LEGAL", "C0THRIFT", "C0CI"
SOON = timedelta(minutes=1)
"""When the schedule and the retry fall due. The process has to be stopped before then."""
CONFIG = """\
[tools]
python = ["ops_tools.py", "skill_tools.py"]

[limits]
drain = "1s"

[channels.C0DEV]
approvers = ["U0BEN", "U0CY"]
quorum = 2

[channels.C0LEGAL]
approvers = ["U0DEE"]
notify = "dm"

[channels.C0THRIFT]
budget = { run_usd = 0.0001 }

[defaults.tools]
"*" = "auto"
note = "allow"
restart = "allow"
create_schedule = "allow"
"""
_LATER_CONFIG = """\
build = "allow"
roll_back = "allow"
wait = "allow"
grant = "allow"
pay = "allow"
reset_password = "allow"
for_each = "auto"

[totals.paid]
tool = "pay"
sum = "args.amount"
window = "24h"

[[defaults.rules]]
reason = "That is over the day's limit."
tool = "pay"
when = "totals.paid > 500"
mode = "ask"

[clients.ci]
token = "{token}"
channel = "C0CI"
consume_within = "1h"

[channels.C0CI]
tools.ci__deploy = "ask"
approvers = ["U0BEN"]

# Its address is part of the stored token's key. Nothing is sent there once it has that token.
[connections.desk]
url = "{issuer}/desk"
issuer = "{issuer}"
auth = "person"
client_id = "sayso"

[connections.wiki]
url = "${{ISSUER_URL}}/wiki"
issuer = "${{ISSUER_URL}}"
auth = "person"
client_id = "sayso"
"""


class Cases:
    def __init__(self, team, threads=(), notes=()):
        self.team = team
        self.threads = {name: Thread(team, *place) for name, place in dict(threads).items()}
        self.notes = dict(notes)
        """What those outside remember, such as a request's id or a card as it once was."""

    async def begin(self, name, *script, **options):
        await self.team.idle()
        return await self.add(name, *script, **options)

    async def add(self, name, *script, upload=None, **options):
        """Without waiting for the bot to be idle."""
        team, words = self.team, f"case ({name})"
        team.model.script(*script)
        if upload:
            ts = await team.slack.upload(ANA, OPS, *upload, text=f"{team.at_bot} {words}")
        thread = Thread(team, OPS, ts) if upload else await team.ask(words, **options)
        self.threads[name] = thread
        return thread


def furnish(team):
    """What is outside the database, and is the same before an upgrade and after."""
    for channel in (LEGAL, THRIFT, CI):
        team.slack.add_channel(channel, channel[2:].lower())


def configure(team, accounts=None):
    """With `accounts`, also for what came with 0.2.0."""
    shutil.copy(HERE.parent / "support/skill_tools.py", team.folder)
    config = CONFIG
    if accounts:
        shutil.copy(HERE / "later_tools.py", team.folder)
        config = 'public_url = "${PUBLIC_URL}"\n\n' + config
        config = config.replace('"skill_tools.py"', '"skill_tools.py", "later_tools.py"')
        config += _LATER_CONFIG.format(token=TOKEN, issuer=accounts.issuer)
    (team.folder / "sayso.toml").write_text(config)


async def pause_in_every_way(team, accounts=None):
    """Without `accounts`, only in the ways that 7014fe4 had."""
    cases = Cases(team)
    await _ask_people(cases)
    await _store_results(cases)
    if accounts:
        await _start_jobs_and_undos(cases)
        await _end_a_job_in_anothers_run(cases)
        await _propose_rows_and_lose_outcomes(cases)
        await _sign_in(cases, accounts)
        await _ask_as_a_client(cases)
    await _set_timers(cases)
    # From here on a lane stays busy, so the bot is never idle again.
    if accounts:
        await _interrupt_rows_and_a_private_result(cases)
    await _interrupt(cases)
    return cases


async def _ask_people(cases):
    team, begin, stale = cases.team, cases.begin, cases.notes.setdefault("stale", {})

    await (await begin("question", call("ask_user", question="Which?"))).says("Which?")

    form = call("ask_user", question="Details?", fields=[{"name": "Tea", "type": "text"}])
    await (await begin("form", form)).offers("Answer")

    await (await begin("card", call("deploy", service="card"))).card()

    thread = await begin("signed", call("deploy", service="signed"), channel=DEV)
    await thread.click(await thread.card(), "Approve", user=BEN)

    thread = await begin("held", call("deploy", service="held"), call("ask_user", question="Now?"))
    await thread.card()
    await thread.mention("wait a moment")
    await thread.says("Now?")

    await (await begin("input", call("restart"))).offers("web")

    thread = await begin("confirmation", call("restart"))
    await thread.click(await thread.offers("db"), "db")
    await thread.card()

    await (
        await begin("skill", call("release", service="skill"), text('{"answer": "calm"}'))
    ).card()

    await (await begin("continue", text("Hm."), text("Well."), text("So."))).offers("Continue")

    thread = await begin("expired", call("deploy", service="expired"))
    card = await thread.card()
    latest = "(SELECT max(opened_at) FROM waits)"
    team.execute(f"UPDATE waits SET due_at = opened_at WHERE opened_at = {latest}")
    await thread.click(card, "Approve")
    await thread.offers("Ask again")

    # The edit counts as Ben's signature, so the second revision lacks only Cy's.
    thread = await begin("edited", call("deploy", service="draft"), channel=DEV)
    first = stale["edited"] = deepcopy(await thread.card())
    await thread.click(first, "Edit", user=BEN)
    await team.slack.until(lambda: team.slack.modal(BEN))
    assert await team.slack.submit(BEN, {"service": "edited"}) == {}
    await thread.settled(first)
    await thread.card()

    pair = ScriptedReply(call("deploy", service="left"), call("deploy", service="right"))
    await (await begin("pair", pair)).offers("Approve all")

    choice = call("ask_user", question="Colour?", options=["Red", "Green", "Blue"])
    await (await begin("choice", choice)).offers("Green")

    ticks = call("ask_user", question="Colours?", options=["Red", "Green", "Blue"], multiple=True)
    await (await begin("ticks", ticks)).offers("Submit")

    await (await begin("copied", call("deploy", service="copied"), channel=LEGAL)).card()
    await team.slack.until(lambda: team.slack.messages(team.slack.dm(DEE)))

    thread = await begin("budget", call("read_orders", rows=1), channel=THRIFT)
    await thread.offers("Continue")


async def _store_results(cases):
    steps = call("read_orders", rows=2000), call("ask_user", question="Add up?")
    thread = await cases.begin("stored", *steps, upload=("rates.csv", b"kind,rate\nplain,2\n"))
    await thread.says("Add up?")


async def _start_jobs_and_undos(cases):
    team, begin = cases.team, cases.begin
    await (await begin("polled", call("build", service="polled"))).says("Building.")

    await (await begin("callback", call("roll_back"))).says("Rolling back.")
    cases.notes["callback"] = URL(team.effects("roll_back")[0]["notify"]).path

    await begin("timer", call("wait", duration="5m"))
    await eventually(lambda: team.query("SELECT 1 FROM waits WHERE kind = 'timer'"))

    await (await begin("timed", call("grant", role="timed", lasts="5m"), done())).says("All done.")

    await (await begin("undo", call("grant", role="undo"), done())).offers("Undo")

    steps = call("pay", amount=400), call("ask_user", question="More?")
    await (await begin("total", *steps)).says("More?")


async def _end_a_job_in_anothers_run(cases):
    team, steps = cases.team, (done("Still going."), call("ask_user", question="Which day?"))
    thread = await cases.begin("turn", call("roll_back"), *steps)
    await thread.says("Rolling back.")
    await thread.mention("well?")
    await thread.says("Still going.")
    await thread.mention("book lunch", user=CY)
    await thread.says("Which day?")
    callback = URL(team.effects("roll_back")[-1]["notify"]).path
    async with team.http.post(team.url + callback, data="back in turn") as response:
        assert response.status == 200
    await eventually(lambda: team.query("SELECT 1 FROM waits WHERE kind = 'turn'"))


async def _rows(cases, name, *orders):
    rows = "\n".join(["order", *(f"{name}-{order}" for order in orders)]).encode()
    each = call("for_each", tool="ship", sql="SELECT * FROM orders")
    thread = await cases.add(name, each, upload=("orders.csv", rows))
    return thread, await thread.card()


async def _cut_off(team, thread, card, order):
    team.hold(f"ship-{order}")
    await thread.click(card, "Approve")
    await team.started(f"ship-{order}")


async def _propose_rows_and_lose_outcomes(cases):
    team = cases.team
    await team.idle()
    await _rows(cases, "rows", "a", "b")

    rows, card = await _rows(cases, "checkpoint", "a", "b", "c")
    await _cut_off(team, rows, card, "checkpoint-b")
    single = await cases.add("unknown", call("ship", order="lost"), done())
    await _cut_off(team, single, await single.card(), "lost")
    await team.restart()
    await rows.offers("Go on")
    await single.says("All done.")


async def _sign_in(cases, accounts):
    assert not accounts.requests
    await accounts.sign_in(ANA, "/connect/desk")
    requests = accounts.requests
    await cases.begin("personal", call("my_desk"))
    await cases.team.slack.until(lambda: "Keep private" in str(dm_with(cases.team, ANA)))
    assert accounts.requests == requests, "a stored token has to work without its issuer"

    await (await cases.begin("token", call("ask_user", question="Look?"))).says("Look?")

    await cases.begin("connect", call("my_page"), user=BEN)
    await accounts.offer(BEN)


async def _ask_as_a_client(cases):
    team, client = cases.team, Client(cases.team)
    for number, status in enumerate(["pending", "approved", "consumed"], 1):
        request = cases.notes[status] = await client.ask(arguments={"env": status}, key=status)
        thread = cases.threads[status] = await thread_of_request(team, number, CI)
        card = await thread.card()
        if status != "pending":
            await thread.click(card, "Approve", user=BEN)
            await client.decision(request)
        if status == "consumed":
            await client.consume(request)
        assert (await client.decision(request, wait=0))["status"] == status


async def _set_timers(cases):
    soon = (datetime.now(UTC) + SOON).isoformat()
    schedule = call("create_schedule", prompt="case (schedule)", at=soon)
    await (await cases.begin("scheduling", schedule, done("Scheduled."))).says("Scheduled.")

    await cases.begin("retry", ApiError(429, "rate_limit_error", retry_after=SOON.seconds))
    await eventually(lambda: cases.team.query("SELECT 1 FROM runs WHERE retry_at IS NOT NULL"))


async def _interrupt_rows_and_a_private_result(cases):
    team = cases.team
    thread, card = await _rows(cases, "halfway", "a", "b", "c")
    await _cut_off(team, thread, card, "halfway-b")

    team.slack.fail(
        "chat.postMessage", HttpStatus(503), times=None, when=lambda sent: "horse" in str(sent)
    )
    await _until_a_post_fails(cases, "private", call("reset_password"), done(), user=CY)
    await cases.threads["private"].says("All done.")


async def _interrupt(cases):
    team = cases.team
    team.hold("note")
    await cases.add("started", call("note", text="started"))
    await team.started("note", times=2)

    team.slack.fail(
        "chat.postMessage", HttpStatus(503), times=None, when=lambda sent: "unsent" in str(sent)
    )
    await _until_a_post_fails(cases, "unsent", done("Finished unsent."))

    # A message is read once its sender has been looked up, and Eli never is.
    team.slack.fail("users.info", Hang(), times=None, when=lambda sent: sent["user"] == ELI)
    await cases.add("unread", user=ELI)
    await team.slack.acked()
    assert team.query("SELECT count(*) FROM inbox WHERE state = 'unread'") == [(1,)]


async def _until_a_post_fails(cases, name, *script, **options):
    failing = "SELECT id FROM outbox WHERE failures > 0"
    before = {*cases.team.query(failing)}
    await cases.add(name, *script, **options)
    await eventually(lambda: {*cases.team.query(failing)} - before)


def dm_with(team, user):
    return team.slack.messages(team.slack.dm(user))
