"""Other programs' requests, where they meet people, other surfaces and bad luck."""

import asyncio
import json

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import DropResponse, Error, Hang, text_of
from tests.product.test_outside_requests import approved, audited, reload
from tests.product.test_retention import WORD, grow_old, holding
from tests.support.client import TOKEN, Client, ci_config, roots, thread_of_request
from tests.support.mcp import SDK, stdio
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, DEV, ELI, OPS, Slow, done

DEV_IS_FREE = f"""
[[channels.{OPS}.rules]]
tool = "ci__deploy"
when = 'args.env == "dev"'
mode = "allow"
"""


@pytest.fixture
def ci(office):
    return Client(office)


async def with_card(office, ci, number=1, **options):
    request, thread = await ci.ask(**options), await thread_of_request(office, number)
    return request, thread, await thread.card()


async def status(ci, request):
    return (await ci.decision(request, wait=0))["status"]


async def root_says(thread, words):
    await thread.slack.until(lambda: words in text_of(thread.posts[0]))


async def typed(office, user, text, channel=OPS):
    before = len(office.slack.ephemerals)
    await office.slack.command(user, channel, text)
    await office.slack.until(lambda: len(office.slack.ephemerals) > before)
    return text_of(office.slack.ephemerals[-1])


# Under the card


async def test_a_typed_yes_is_pointed_to_the_button(office, ci):
    await office.start_with(ci_config())
    request, thread, _ = await with_card(office, ci)
    await thread.reply("yes", user=BEN)
    await thread.mention("ship it!", user=CY)
    await thread.reply("!status", user=DEE)

    for user in (BEN, CY):
        await office.hint(user, "Typed words don't approve")
    await office.hint(DEE, "Waiting for approval")
    assert await status(ci, request) == "pending"
    assert office.model.requests == []


async def test_an_approver_can_stop_a_request_until_it_is_consumed(office, ci):
    await office.start_with(ci_config())
    request, thread, card = await with_card(office, ci)
    await thread.reply("!stop", user=DEE)
    await office.hint(DEE, "Only the people")
    await thread.reply("!stop", user=BEN)
    stopped = {"status": "cancelled", "reason": "Ben Okafor stopped it."}
    assert await ci.decision(request) == request | stopped
    assert "Ben Okafor stopped it." in await thread.settled(card)

    request, thread = await approved(office, ci, 2)
    await thread.mention("!stop", user=BEN)
    await root_says(thread, "Cancelled.")
    assert (await ci.consume(request))[0] == 409

    request, thread = await approved(office, ci, 3)
    await ci.consume(request)
    await thread.reply("!stop", user=CY)
    await office.hint(CY, "out of my hands")
    await ci.report(request, succeeded=True)
    await root_says(thread, "Done.")


async def test_a_stop_is_first_for_the_talk_under_a_card(office, ci):
    await office.start_with(ci_config(), Slow(done()))
    request, thread, _ = await with_card(office, ci)
    await thread.mention("what is this?", user=BEN)
    await office.asked_model(1)
    await thread.reply("!stop", user=BEN)
    await thread.says("Stopped")
    await office.idle()
    assert await status(ci, request) == "pending"

    await thread.reply("!stop", user=BEN)
    assert (await ci.decision(request))["status"] == "cancelled"


async def test_an_edit_keeps_odd_values_and_shows_on_the_root(office, ci):
    odd = {"none": None, "empty": "", "list": [], "nested": {"a": [1, None]}, "digits": "12"}
    await office.start_with(ci_config("self_approval = false"))
    request, thread, card = await with_card(office, ci, arguments={"env": "prod"} | odd)
    await thread.edit(card, {"env": "test", "nested": '{"a": 2}'}, user=BEN)
    await root_says(thread, "env: test")
    await thread.says("Edited by")
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.hint(BEN, "You took part")
    await thread.click(await thread.card(), "Approve", user=CY)

    now = await ci.decision(request)
    assert (now["arguments"], now["approvers"]) == (odd | {"env": "test", "nested": {"a": 2}}, [CY])
    await root_says(thread, "Approved.")
    assert (await ci.consume(now))[0] == 200


async def test_a_late_report_without_words_still_counts(office, ci):
    await office.start_with(ci_config(client='report_within = "200ms"'))
    request, thread = await approved(office, ci)
    await ci.consume(request)
    await thread.says("never reported")
    await ci.report(request, succeeded=False)

    await thread.says("reports that it failed")
    assert not thread.saying("never reported")


# Policy


async def test_a_ceiling_groups_and_a_function_all_have_their_say(office, ci):
    (office.folder / "owners.py").write_text(
        f"def of(arguments):\n    return [{ELI!r}] if arguments['env'] == 'prod' else []\n"
    )
    office.slack.add_group("S0SEC", "security", [DEE])
    office.approving_groups = {"S0SEC"}
    ceiling = '[ceiling]\n"ci__*" = { mode = "ask", require = [["@security"], ["U0CY"]] }\n'
    rule = f'[[channels.{OPS}.rules]]\ntool = "ci__plan"\napprovers_from = "owners.py:of"\n'
    await office.start_with(ceiling + ci_config(rule))
    request, thread, card = await with_card(office, ci, action="plan")
    for user in (BEN, DEE, CY):
        await thread.click(card, "Approve", user=user)
    await office.idle()
    assert await status(ci, request) == "pending"
    await thread.click(card, "Approve", user=ELI)
    assert {*(await ci.decision(request))["approvers"]} == {DEE, CY, ELI}

    office.slack.set_group_members("S0SEC", [ANA])
    assert (await ci.consume(request))[0] == 409


async def test_copies_reminders_and_escalation_reach_people_by_dm(office, ci):
    timers = f'remind_after = "200ms"\nescalate_after = "400ms"\nescalate_to = ["{DEE}"]'
    await office.start_with(ci_config(f'notify = "dm"\n{timers}'))
    request = await ci.ask()
    await office.hint(BEN, "still waiting")
    assert await office.slack.click(DEE, await office.hint(DEE, "approve this?"), "Approve")

    assert (await ci.decision(request))["approvers"] == [DEE]


@pytest.mark.parametrize("afterwards", [ci_config().replace('"#ops"', '"#dev"'), ""])
async def test_moving_or_removing_a_client_ends_its_open_requests(office, ci, afterwards):
    await office.start_with(ci_config())
    _, thread, card = await with_card(office, ci)
    allowed = await ci.ask("plan")
    office.configure(afterwards)
    await office.restart()
    await thread.click(card, "Approve", user=BEN)

    assert "Withdrawn" in await thread.settled(card)
    if afterwards:
        assert "in another channel" in (await ci.consume(allowed))[1]["message"]


async def test_changes_in_slack_and_reloads_reach_an_action(office, ci):
    await office.start_with(ci_config())
    request, *_ = await with_card(office, ci)
    await typed(office, ADMIN, "/sayso tool ci__deploy off")
    assert (await ci.decision(request))["status"] == "refused"
    assert "named in `sayso.toml` first" in await typed(office, ADMIN, "/sayso tool ci__new ask")

    await reload(office, ci_config(tools='ci__new = "allow"'))
    assert (await ci.ask("new"))["status"] == "approved"


async def test_actions_stand_beside_the_tools_of_a_server(office, ci):
    server = stdio("travel", SDK)
    await office.start_with(server + ci_config())
    await eventually(lambda: "MCP server connected" in office.log)
    assert (await ci.ask("plan"))["status"] == "approved"
    await reload(office, server + ci_config(tools='ci__new = "allow"'))

    assert [(await ci.ask(it))["status"] for it in ("new", "plan")] == ["approved", "refused"]
    assert "travel__fares" in await typed(office, ADMIN, "/sayso tools")


async def test_retention_erases_what_has_ended_and_spares_what_is_open(office, ci):
    config = '[retention]\ntranscripts = "30d"\n' + ci_config()
    await office.start_with(config)
    over = await ci.ask("plan", {WORD: WORD}, reason=WORD)
    await ci.consume(over)
    await ci.report(over, succeeded=True, text=WORD)
    request, thread, card = await with_card(office, ci)
    await office.idle()
    grow_old(office)
    await office.restart()

    await eventually(lambda: holding(office) <= {"events"})
    assert (await ci.consume(over))[0] == 409
    await thread.click(card, "Approve", user=BEN)
    assert (await ci.decision(request))["arguments"] == {"env": "prod"}


# Bad luck


async def test_a_cancel_while_the_root_is_on_its_way_leaves_no_card(office, ci):
    await office.start_with(ci_config())
    office.slack.fail("chat.postMessage", slow := Hang(until=asyncio.Event()))
    request = await ci.ask()
    await ci.cancel(request)
    slow.until.set()
    thread = await thread_of_request(office)

    await root_says(thread, "Cancelled.")
    await office.idle()
    assert not thread.every_card


async def test_a_kill_at_each_step_loses_nothing(office, ci):
    await office.start_with(ci_config())
    office.slack.fail("chat.postMessage", DropResponse())
    request = await ci.ask()
    await office.restart()
    thread = await thread_of_request(office)
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.restart()
    assert (await ci.decision(request))["status"] == "approved"
    assert (await ci.consume(request))[0] == 200
    await office.restart()
    assert (await ci.consume(request))[0] == 409
    await ci.report(request, succeeded=True)
    await office.restart()

    await root_says(thread, "Done.")
    assert (len(roots(office)), len(thread.every_card)) == (1, 1)


async def test_a_card_that_slack_refuses_ends_the_request(office, ci):
    await office.start_with(ci_config())
    refusal = Error("restricted_action")
    office.slack.fail("chat.postMessage", refusal, times=None, when=lambda it: it.get("thread_ts"))

    assert (await ci.decision(await ci.ask()))["status"] == "refused"
    await root_says(await thread_of_request(office), "Refused.")


async def test_a_card_outlives_its_root(office, ci):
    await office.start_with(ci_config())
    request, thread, card = await with_card(office, ci)
    await office.slack.delete(OPS, thread.ts)
    await thread.click(card, "Approve", user=BEN)

    assert (await ci.decision(request))["status"] == "approved"
    assert (await ci.consume(request))[0] == 200


# Other surfaces


async def test_explanations_agree_with_what_happens(office, ci):
    await office.start_with(ci_config(DEV_IS_FREE, tools='ci__deploy = "ask", ci__g = "guarded"'))

    async def explained(action, env, channel=OPS):
        options = ["--channel", channel, "--args", json.dumps({"env": env}), "--json"]
        code, output = await office.command("policy", "explain", f"ci__{action}", *options)
        assert code == 0, output
        return json.loads(output)["decision"]

    for action, env, decision, outcome in [
        ("deploy", "dev", "run", "approved"),
        ("deploy", "prod", "ask", "pending"),
        ("g", "dev", "ask", "pending"),
    ]:
        assert await explained(action, env) == decision
        assert (request := await ci.ask(action, {"env": env}))["status"] == outcome
    assert await explained("deploy", "dev", DEV) == "refuse"
    assert "for ci," in (await office.command("policy", "explain", request["id"]))[1]
    answer = await typed(office, ANA, '/sayso why ci__deploy {"env": "dev"}')
    assert "If ci asked for it now, that call of `ci__deploy` *would run at once*" in answer
    assert "*ci: g* · asks first" in await typed(office, ANA, "/sayso tools")
    assert "ci__" not in await typed(office, ADMIN, "/sayso tools", DEV)

    office.configure(ci_config(tools='ci__deploy = "ask", ci__g = "guarded"'))
    _, output = await office.command("policy", "diff", "sayso.toml")
    assert "env: dev" in output
    assert "env: prod" not in output


async def test_the_record_names_the_client_and_its_reason(office, ci):
    await office.start_with(ci_config())
    await ci.ask("plan", reason="Nightly")

    (row,) = await audited(office)
    assert (row["client"], row["client_reason"]) == ("ci", "Nightly")
    assert "client=ci" in (await office.command("audit", "list"))[1]
    assert "ci: Nightly" in (await office.command("runs", "list"))[1]


async def test_the_doctor_raises_no_false_alarm(office):
    total = '[totals.n]\ntool = "ci__*"\nsum = "args.amount"\nper = "args.env"\nwindow = "1h"\n'
    rule = f'[[channels.{OPS}.rules]]\ntool = "ci__p*"\nwhen = "totals.n > 9"\nmode = "ask"\n'
    targets = '[tools.override]\n"ci__*" = { targets = ["env"] }\n'
    defaults = '[defaults]\ntools = { ci__lint = "allow", read_item = "auto" }\n'
    office.configure(total + ci_config(DEV_IS_FREE + rule), defaults=targets + defaults)
    code, output = await office.command("doctor")

    assert code == 0, output
    assert "clients.ci: ci__deploy, ci__lint, ci__plan" in output
    assert "warn" not in output
    assert "ci__" not in (await office.command("tools", "--channel", DEV))[1]


async def test_the_doctor_names_what_keeps_a_client_from_asking(office):
    office.slack.add_channel("C0FAR", "far", bot_is_member=False)
    idle = f'[clients.far]\ntoken = "{TOKEN}-2"\nchannel = "#far"\n'
    slip = DEV_IS_FREE.replace("ci__deploy", "ci__deplyo")
    office.configure(idle + ci_config(slip).replace("approvers =", "# approvers ="))
    code, output = await office.command("doctor")

    assert code == 1
    output = " ".join(output.split())
    assert "clients.far.channel: the bot is not a member" in output
    assert "clients.far has no action on" in output
    assert "clients.ci: nobody can approve ci__deploy" in output
    assert 'matches no tool. Did you mean "ci__deploy"?' in output
    assert "has no approver" in (await office.command("tools", "--channel", OPS))[1]


async def test_a_keyword_cannot_name_an_action(office):
    office.configure('[[agent.keywords]]\npattern = "^plan$"\ntool = "ci__plan"\n' + ci_config())
    code, output = await office.command("tools")

    assert code != 0
    assert "only the client ci can ask for ci__plan" in output


async def test_for_each_cannot_name_an_action(office):
    step = call("for_each", tool="ci__plan", sql="SELECT 'prod' AS env")
    await office.start_with(ci_config(tools='ci__plan = "allow", for_each = "auto"'), step)
    await (await office.ask()).says("All done.")

    ((state, result),) = office.query("SELECT state, result FROM calls WHERE risk IS NOT NULL")
    assert state == "refused"
    assert "ci__plan" in result
