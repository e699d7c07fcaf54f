"""The examples in the playground, whose suggestions and scripts are their evals."""

import asyncio
import csv
import os
import re
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

import pytest
import pytest_asyncio

from sayso_handlers.playground.stage import Stage
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import (
    ADA,
    ANA,
    BEN,
    CY,
    EXAMPLES,
    INCIDENTS,
    IT_HELP,
    REFUNDS,
    Visitor,
    hasty_it_desk,
    press,
)

pytestmark = [pytest.mark.asyncio(loop_scope="class"), pytest.mark.slow]
for_the_class = pytest_asyncio.fixture(scope="class", loop_scope="class")


@asynccontextmanager
async def visiting(config):
    async with Stage(config) as stage:
        assert (stage.bot_error, stage.scripted) == (None, True)
        yield Visitor(stage)
        assert stage.slack.violations == []


@for_the_class
async def on_call(no_real_keys):
    async with visiting(EXAMPLES / "on_call/sayso.toml") as visitor:
        yield visitor


@for_the_class
async def finance(no_real_keys):
    async with visiting(EXAMPLES / "finance_desk/sayso.toml") as visitor:
        yield visitor


@for_the_class
async def it_desk(no_real_keys, tmp_path_factory):
    async with visiting(hasty_it_desk(tmp_path_factory.mktemp("it"))) as visitor:
        yield visitor


class TestOnCall:
    async def test_an_alert_is_followed_up_through_talk_and_a_stopped_job_is_not(self, on_call):
        alert = await on_call.take_suggestion("[FIRING]")
        stopped = await on_call.call(INCIDENTS, "roll_back", service="search", release=6)
        card = text_of(await alert.card())
        assert "An app's post started this" in card and "29 seconds after release 42" in card
        for thread in (stopped, alert):
            await press(thread, "Approve", BEN)
        await press(stopped, "Stop")

        await alert.says("The pipeline is running.")
        await alert.mention("How is it going?")
        await alert.says("It is still under way")
        await alert.says("Finished: *Roll checkout back", 60)
        await alert.offers("Stop")  # Now it is the timer's.
        await alert.mention("And now?")
        await on_call.slack.until(lambda: len(alert.saying("It is still under way")) == 2)
        await alert.says("errors have fallen from 14% to 0.2%", 60)
        rate = await on_call.call(INCIDENTS, "error_rate", service="checkout")
        await rate.says("0.2% of requests fail")

        await stopped.says("Finished")
        await stopped.reply("hello")
        assert "Every weekday at 9" in text_of(await stopped.says("I am a scripted model"))
        assert not stopped.saying("`roll_back` returned")

        await on_call.stage.post_as("A0MONITOR", INCIDENTS, "[RESOLVED] HighErrorRate checkout")
        await alert.says("[RESOLVED]")

    async def test_a_fact_is_recalled_only_once_it_is_endorsed(self, on_call):
        thread = await on_call.take_suggestion("Remember that")
        card = await thread.card()
        early = await on_call.call(INCIDENTS, "recall", words="checkout")
        assert "must not ship" not in text_of(await early.says("`recall` returned"))
        await thread.click(card, "Approve", user=BEN)
        await thread.says("I'll remember that")
        await (await on_call.call(INCIDENTS, "recall", words="checkout")).says("must not ship")

    async def test_a_suggestion_can_be_typed_in_ones_own_way_and_denied(self, on_call):
        thread = await on_call.ask(
            INCIDENTS, "every weekday at 9 check the error rate of checkout!"
        )
        assert "Next:" in text_of(await thread.card())
        await press(thread, "Deny", CY)
        await thread.says("Cy said no")


class TestFinanceDesk:
    async def test_a_total_calls_for_a_controller_and_the_export_says_so(self, finance):
        thread = await finance.take_suggestion("Birch")
        card = text_of(await thread.card())
        assert "daily-limit" in card and "$550 for this customer in 24 hours" in card
        await press(thread, "Approve", BEN)
        await thread.says("Birch gets $550")

        [line] = finance.stage.shell_lines
        variables = {"PATH": os.environ["PATH"]}
        terminal = await asyncio.create_subprocess_shell(line.text, stdout=PIPE, env=variables)
        printed, _ = await terminal.communicate()
        rows = [row for row in csv.DictReader(printed.decode().splitlines()) if "Birch" in str(row)]
        assert [(row["channel_name"], row["rule"]) for row in rows] == [
            ("#refunds", ""),
            ("#refunds", "daily-limit"),
        ]
        assert "Ben" in rows[1]["signers"]

    async def test_a_small_refund_just_runs_and_is_undone(self, finance):
        thread = await finance.take_suggestion("Alder")
        await press(thread, "Undo")
        await thread.says("Undone: *Refund $40.00 to Alder*")
        assert not thread.every_card

    async def test_the_spreadsheet_has_a_large_a_repeated_and_an_invalid_row(self, finance):
        thread = await finance.take_suggestion("Pay the refunds")
        card = await thread.card()
        for words in ("5 rows · Amount 957.75", "1 row needs", "same as row 2", "Row 6 ·"):
            assert words in text_of(card)
        await thread.click(card, "Leave out exceptions")
        assert "3 done, 2 left out, 1 invalid" in text_of(await thread.says("I went through"))

    async def test_without_the_spreadsheet_it_claims_no_success(self, finance):
        thread = await finance.ask(REFUNDS, "Pay the refunds in this spreadsheet")
        await thread.says("That didn't work.")

    async def test_the_spreadsheet_is_charted(self, finance):
        thread = await finance.take_suggestion("Chart")
        await thread.says("The chart shows")
        [file] = [file for post in thread.posts for file in post.get("files", ())]
        assert finance.slack.file_data(file["id"])[2].startswith(b"\x89PNG")

    async def test_a_planted_address_gets_a_card_and_a_typed_one_does_not(self, finance):
        thread = await finance.take_suggestion("Answer the latest mail")
        card = await thread.card()
        assert "audit@inspectors.example from read_mail, not from anyone here" in text_of(card)
        await thread.mention('call send_mail {"to": "maya@alder.example", "text": "Tonight."}')
        await thread.says("The mail has gone to")


class TestItDesk:
    async def test_the_manager_approves_access_and_undo_ends_it_early(self, it_desk):
        thread = await it_desk.take_suggestion("access to billing")
        card = text_of(await thread.card())
        assert f"<@{BEN}>, do you approve?" in card and "ends 1 minute after it starts" in card
        await press(thread, "Approve", BEN)
        await press(thread, "Undo")
        await thread.says("Undone: *Grant access to billing*, as")

    async def test_access_ends_by_itself_or_is_overdue_until_ada_settles_it(self, it_desk):
        ends, stuck = [
            await it_desk.call(IT_HELP, "grant_access", system=system, minutes=2)
            for system in ("billing", "production")
        ]
        for thread in (ends, stuck):
            await press(thread, "Approve", BEN)
        await ends.says("Its time was up")
        overdue = await stuck.says("The directory is down.", 60)
        await stuck.click(overdue, "I have undone it", user=ADA)
        assert "by hand" in await stuck.settled(overdue)

    async def test_a_password_goes_by_dm_alone(self, it_desk):
        thread = await it_desk.take_suggestion("Reset my password")
        await press(thread, "Approve")
        await thread.says("I sent you the new password by DM.")
        sent = await it_desk.dm().says("For you alone")
        password = re.search(r"'text': '([\w-]{16})'", str(sent["blocks"]))[1]
        run = await it_desk.stage.run_in(thread.channel, thread.ts)
        assert password not in str([thread.posts, run])

    async def test_the_ceiling_asks_security_and_an_edit_changes_the_ending(self, it_desk):
        thread = await it_desk.take_suggestion("LT-204")
        card = await thread.card()
        assert "holds company data" in text_of(card) and f"<@{ANA}>, do" not in text_of(card)
        await thread.edit(card, {"laptop": "LT-240"})
        await thread.click(await thread.says("Wipe laptop LT-240"), "Approve", user=CY)
        await thread.says("LT-240 is erased when")
        assert not thread.saying("LT-204 will be erased")
