"""Someone at the playground, who acts through its Slack alone."""

import json
import os
import shutil
from base64 import b64decode
from pathlib import Path

from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.playground.suggestions import POST_AS
from tests.support.accounts import links_in
from tests.support.process import eventually
from tests.support.team import Thread

ANA, BEN, CY, ADA, GUS = "U0ANA", "U0BEN", "U0CY", "U0ADA", "U0GUS"
SUPPORT, FINANCE, DEV, GENERAL = "C0SUPPORT", "C0FINANCE", "C0DEV", "C0GENERAL"
ACCOUNTS, SHELL = "C0ACCOUNTS", "C0SHELL"
INCIDENTS, REFUNDS, IT_HELP = map(channel_id, ["incidents", "refunds", "it-help"])
EXAMPLES = Path(__file__).parents[3] / "examples"


def clear_variables(patch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "SLACK_", "SAYSO_")) or name.lower().endswith("_proxy"):
            patch.delenv(name)


def changed_example(name, folder, file, *changes):
    """The config of a copy, in one of whose files each old text is replaced by a new one."""
    shutil.copytree(EXAMPLES / name, folder / name)
    path = folder / name / file
    for old, new in changes:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return folder / name / "sayso.toml"


def hasty_it_desk(folder):
    """Two minutes of access last a second, and access to production cannot be revoked."""
    revoke = "    directory.remove("
    stuck = '    if system == "production":\n        raise ToolError("The directory is down.")\n'
    return changed_example(
        "it_desk",
        folder,
        "it_tools.py",
        ('f"{minutes}m"', '"1s" if minutes == 2 else f"{minutes}m"'),
        ("ToolContext, tool", "ToolContext, ToolError, tool"),
        (revoke, stuck + revoke),
    )


class Dm(Thread):
    """What the bot has sent a person outside any thread."""

    @property
    def posts(self):
        return [m for m in self.slack.messages(self.channel) if m.get("bot_id")]


class Visitor:
    def __init__(self, stage):
        self.stage, self.slack = stage, stage.slack
        self.at_bot = f"<@{stage.slack.bot_user_id}>"
        self.slack.rate_limits = False

    async def ask(self, channel, words, user=ANA):
        return Thread(self, channel, await self.slack.say(user, channel, f"{self.at_bot} {words}"))

    async def call(self, channel, name, /, **arguments):
        return await self.ask(channel, f"call {name} {json.dumps(arguments)}")

    async def take_suggestion(self, words):
        one = next(each for each in self.stage.suggestions if words in each.text)
        if one.text.startswith(POST_AS):
            _, app, post = one.text.split(maxsplit=2)
            return Thread(self, one.channel, await self.stage.post_as(app, one.channel, post))
        if not one.file:
            return await self.ask(one.channel, one.text)
        (name, content), text = one.file, f"{self.at_bot} {one.text}"
        ts = await self.slack.upload(ANA, one.channel, name, b64decode(content), text=text)
        return Thread(self, one.channel, ts)

    async def has_turns(self, thread, turns):
        async def reached():
            return (await self.stage.run_in(thread.channel, thread.ts))["turns"] >= turns

        await eventually(reached)

    async def has_event(self, thread, kind):
        run = await self.stage.run_in(thread.channel, thread.ts)
        return bool(run) and any(event["kind"] == kind for event in run["events"])

    def dm(self, user=ANA):
        return Dm(self, self.slack.dm(user), "")

    async def connect_link(self, user=ANA):
        [link] = links_in((await self.dm(user).offers("Connect"))["blocks"])
        return link

    async def refunded(self, number):
        orders, _ = await self.stage.data()
        return next(row[-1] for row in orders.rows if row[0] == str(number))


async def press(thread, label, user=ANA):
    await thread.click(await thread.offers(label), label, user=user)
