"""The app's standing with Slack: its manifest, its tokens, its plan and its link."""

import json

import pytest

from sayso_handlers.slack.client.manifest import build_manifest
from tests.handlers.doctor.test_doctor import assert_say, examine
from tests.product.test_start_up import refusal
from tests.support.process import eventually
from tests.support.team import BEN, GUEST, done


def openings(team):
    return [made for made in team.slack.calls if made.method == "apps.connections.open"]


@pytest.mark.quick
async def test_guests_need_the_manifest_without_the_agent_feature(office):
    config = "[dms]\nallow_guests = true\n"
    assert_say((await examine(office, config))[1], "`sayso manifest --no-agent`")
    code, output = await office.command("manifest", "--no-agent")
    assert code == 0 and "agent" not in output and "assistant" not in output
    office.slack.install(json.loads(output))
    assert await examine(office, config) == ([], [])
    office.model.script(done())
    await office.start()
    await (await office.dm("hello", user=GUEST)).says("All done.")


async def test_the_manifest_covers_group_dms_and_changed_ids_but_an_older_one_starts(office):
    manifest = json.loads((await office.command("manifest"))[1])
    assert "mpim:read" in manifest["oauth_config"]["scopes"]["bot"]
    assert "channel_id_changed" in manifest["settings"]["event_subscriptions"]["bot_events"]
    office.slack.install(build_manifest(), without=["mpim:read", "channel_id_changed"])
    failures, warnings = await examine(office)
    assert failures == []
    assert_say(warnings, "mpim:read")
    await office.start()


async def test_socket_mode_that_is_off_is_named_until_it_is_turned_on(office):
    office.slack.socket_mode = False
    assert_say((await examine(office))[0], "Socket Mode is off")
    bot = office.spawn("run", "--port", "0")
    await eventually(lambda: "Socket Mode is off" in bot.output)
    office.slack.socket_mode = True
    office.model.script(done())
    await office.slack.until(lambda: office.slack.connections)
    await (await office.ask()).says("All done.")


async def test_a_second_sayso_with_another_database_is_named(office):
    assert await examine(office) == ([], [])
    await office.start()
    assert await examine(office) == ([], [])
    assert "links open" not in office.bot.output

    office.variables["SAYSO_DATABASE_URL"] = "sqlite:///other.db"
    assert_say((await examine(office))[1], "other Socket Mode links open (1)")
    await office.start()
    await eventually(lambda: "stop the other Sayso" in office.bot.output)


async def test_links_that_die_at_once_are_retried_ever_later_and_the_reason_is_logged(team):
    team.slack.hang_up_with = "link_disabled"
    team.slack.calls.clear()
    await team.slack.drop_sockets()
    await team.slack.until(lambda: len(openings(team)) >= 5, timeout=60)
    team.slack.hang_up_with = None
    fourth, fifth = openings(team)[3:5]
    assert fifth.time - fourth.time >= 0.9
    assert "link_disabled" in team.log
    await team.slack.until(lambda: team.slack.connections, timeout=60)


async def test_a_link_with_slow_pongs_is_kept(team):
    team.slack.pong_delay = 6
    team.slack.calls.clear()
    await team.slack.until(lambda: team.slack.pongs >= 2 or openings(team), timeout=60)
    assert openings(team) == []
    assert await team.is_ready()


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_a_token_that_is_revoked_under_way_is_named_and_ends_readiness(office, transport):
    office.transport = transport
    await office.start()
    office.slack.token_error = "token_revoked"
    await office.ask()
    await eventually(office.is_unready)
    assert office.log.count("Slack rejected SLACK_BOT_TOKEN (token_revoked)") == 1
    office.slack.token_error = None
    await office.ask(user=BEN)
    await eventually(office.is_ready)


async def test_a_rotating_token_is_refused(office):
    office.slack.bot_token = "xoxe.xoxb-1-made-up"
    assert_say((await examine(office))[0], "token rotation")
    assert "lasts 12 hours" in await refusal(office)


@pytest.mark.parametrize("group", ["@oncall", "S0ONCALL"])
async def test_a_plan_without_user_groups_is_named(office, group):
    office.slack.user_groups = False
    failures, _ = await examine(office, f'admins = ["{group}"]\n')
    assert_say(failures, "plan has no user groups")
    assert "plan has no user groups" in await refusal(office)
