"""A Slack app that was installed for an earlier release, and has not been touched since."""

import json
from pathlib import Path

import pytest

from sayso_handlers.slack.client.manifest import build_manifest
from sayso_handlers.standins.model import call
from tests.handlers.doctor.test_doctor import assert_say, examine
from tests.support.team import ANA, BEN, OPS, done

pytestmark = pytest.mark.slow

MANIFEST = json.loads((Path(__file__).parent / "0.1.0-7014fe4/manifest.json").read_text())


def granted(manifest):
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    return {*manifest["oauth_config"]["scopes"]["bot"], *events}


async def test_it_does_the_main_job_and_is_told_all_that_it_lacks(office):
    office.slack.install(MANIFEST)
    failures, warnings = await examine(office)
    assert failures == []
    assert_say(warnings, "reinstall")
    office.configure()
    await office.start()
    guide = (Path(__file__).parents[2] / "docs/how-to/upgrade.md").read_text()
    lacking = granted(build_manifest()) - granted(MANIFEST)
    assert lacking
    for name in lacking:
        assert name in warnings[0] and name in office.bot.output and name in guide

    office.slack.add_group_dm("G0TRIO", [ANA, BEN])
    for channel in (OPS, office.slack.dm(ANA), "G0TRIO"):
        office.model.script(call("read_item", name="api"), call("deploy", service=channel), done())
        thread = await office.ask(channel=channel)
        await thread.click(await thread.card(), "Approve")
        await thread.says("All done.")
        assert office.effects("deploy")[-1]["service"] == channel
