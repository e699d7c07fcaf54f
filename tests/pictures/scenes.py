"""What people do to make the real bot post each kind of message."""

import json
from datetime import UTC, datetime, timedelta

from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import (
    ADA,
    ANA,
    BEN,
    CY,
    DEV,
    FINANCE,
    INCIDENTS,
    IT_HELP,
    REFUNDS,
    SUPPORT,
    press,
)
from tests.support.team import Thread

SHIPPING, SAFETY, LAB, EVENTS = map(channel_id, ["shipping", "safety", "lab", "events"])
TASTING = {
    "host": BEN,
    "teas": ["Sencha", "Oolong"],
    "sittings": [{"day": "Friday", "seats": 8}, {"day": "Saturday", "seats": 12}],
    "is_public": True,
}


async def top_level(visitor, channel, words):
    """The channel as a thread with no ts, and its message that has these words."""
    slack = visitor.slack
    found = await slack.until(lambda: [m for m in slack.messages(channel) if words in text_of(m)])
    return Thread(visitor, channel, ""), found[0]


async def note(visitor, thread, user):
    """The private note that someone gets in a thread."""

    def find():
        notes = visitor.slack.ephemerals
        return [n for n in notes if (n["user"], n.get("thread_ts")) == (user, thread.ts)]

    return (await visitor.slack.until(find))[0]


async def a_refund(visitor, camera):
    thread = await visitor.ask(SUPPORT, "Refund order 1042")
    question = await thread.offers("Half ($24.00)")
    await camera.messages("question", thread, question)
    await thread.click(question, "Half ($24.00)")
    card = await thread.card()
    await thread.settled(question)
    await camera.messages("answered", thread, question)
    await camera.messages("card", thread, card)

    chat = camera.chat
    await chat.click("More options")
    await camera.frame("menu", chat.button("Approve"), chat.thread.get_by_role("listbox"))
    await camera.modal("edit", thread, card, "Edit")
    await camera.modal("deny", thread, card, "Deny with a reason")

    await thread.click(card, "Approve")
    receipt = await thread.says("I refunded")
    await thread.settled(card)
    await camera.messages("approved", thread, card)
    await camera.messages("receipt", thread, receipt)
    await camera.modal("details", thread, thread.now(card), "Details")


async def a_grant(visitor, camera):
    thread = await visitor.ask(SUPPORT, "Refund $2 of order 1041")
    card = await thread.card()
    await thread.click(card, "Approve for this thread")
    await thread.says("I refunded")
    await thread.settled(card)
    await camera.messages("grant", thread, card)


async def a_quorum(visitor, camera):
    thread = await visitor.ask(FINANCE, "Refund $120 of order 1043")
    card = await thread.card()
    await thread.click(card, "Approve", user=BEN)
    await thread.says("So far approved by")
    await camera.messages("quorum", thread, card, user=CY)
    await thread.click(card, "Approve")
    await camera.messages("hint", thread, await note(visitor, thread, ANA))

    await thread.edit(card, {"amount": "$80"})
    edited = await thread.says("Refund $80.00")
    await thread.settled(card)
    await camera.messages("edited", thread, card, edited, user=CY)

    await camera.look("home", user=CY)
    await camera.chat.button("Approve", camera.chat.home).wait_for()
    await camera.frame("home", camera.chat.home.locator(".blocks"))

    await thread.click(edited, "Deny", user=CY)
    summary = await thread.says("said no")
    await thread.settled(edited)
    await camera.messages("denied", thread, edited, summary)


async def other_cards(visitor, camera):
    for name, channel, words in [
        ("undescribed", SHIPPING, "Restock the sencha"),
        ("values", EVENTS, f"call plan_tasting {json.dumps(TASTING)}"),
    ]:
        thread = await visitor.ask(channel, words)
        await camera.messages(name, thread, await thread.card())

    thread = await visitor.ask(DEV, "Find the TODO comments and write a task list")
    await press(thread, "TASKS.md")
    await camera.messages("diff", thread, await thread.card())

    thread = await visitor.ask(FINANCE, "Refund orders 1041 and 1045")
    await camera.messages("group", thread, await thread.offers("Approve all"), user=BEN)


async def a_form(visitor, camera):
    thread = await visitor.ask(SHIPPING, "Report a damaged parcel")
    await camera.messages("checkboxes", thread, await thread.offers("Submit"))
    await thread.reply("The box")
    question = await thread.offers("Answer")
    await camera.messages("finding", thread, await thread.says("keep the packaging"), question)
    await camera.modal("form", thread, question, "Answer")


async def a_write_that_hangs(visitor, camera):
    thread = await visitor.ask(SHIPPING, "Email the customer of order 1044")
    await camera.messages("progress", thread, await thread.says("◐ Email the customer", 60))
    await thread.reply("!stop")
    doubt, stopped = await thread.offers("It happened"), await thread.says("Stopped")
    await camera.messages("unknown", thread, doubt)
    await camera.messages("stopped", thread, stopped)
    await thread.reply("Email the customer of order 1044")
    await camera.messages("second-try", thread, await thread.card())
    await thread.click(doubt, "It didn't")
    await thread.settled(doubt)
    await camera.messages("checked", thread, doubt)


async def endings(visitor, camera):
    thread = await visitor.ask(SUPPORT, 'call refund_order {"number": 1041, "amount": 0}')
    await camera.messages("refused", thread, await thread.says("was refused"))

    thread = await visitor.ask(SUPPORT, "Investigate order 1044")
    await press(thread, "It never arrived")
    await camera.messages("hand-over", thread, await thread.says("handing this over"))

    thread = await visitor.ask(LAB, "Keep searching for the lost blend")
    await camera.messages("unfinished", thread, await thread.offers("Continue"))
    alert = await top_level(visitor, visitor.slack.dm(ADA), "budget")
    await camera.messages("alert", *alert, user=ADA)


async def files(visitor, camera):
    words = f"{visitor.at_bot} Look up order 1041"
    ts = await visitor.slack.upload(ANA, SUPPORT, "receipt.pdf", b"%PDF-1.7 torn", text=words)
    thread = Thread(visitor, SUPPORT, ts)
    await camera.messages("file-problem", thread, await thread.says("I couldn't read"))

    await thread.says("Noor Haddad")
    await thread.reply("!debug on")
    await thread.reply("Look up order 1045")
    last = await thread.says("RESPOND")
    await camera.messages("trace", thread, thread.saying("THINK")[0], last)


async def the_channel(visitor, camera):
    await visitor.slack.command(ADA, DEV, "/sayso tool edit_file off")
    await camera.messages("announcement", *await top_level(visitor, DEV, "edit_file"))


async def a_card_that_nobody_decides(visitor, camera):
    thread = await visitor.ask(SAFETY, "Maybe refund $1 of order 1041")
    card = await thread.card()
    await camera.messages("doubt", thread, card)
    ended = await thread.says("I didn't finish", 90)
    await thread.settled(card)
    await camera.messages("expired", thread, card, ended)


async def own_accounts(visitor, camera):
    dm, page = visitor.dm(), camera.chat.page
    thread = await visitor.take_suggestion("Show my calendar")
    await camera.messages("connect-waiting", thread, await thread.says("waiting for"))
    await camera.messages("connect", dm, await dm.offers("Connect"))

    for name, picture in [("Ben", "connect-refused"), ("Ana", "connect-page")]:
        await page.goto(await visitor.connect_link())
        await page.get_by_role("button", name=f"Continue as {name}").click()
        await camera.frame(picture, page.get_by_role("main"))
    await page.get_by_role("link", name="Continue to").click()
    await page.get_by_role("button", name="Allow as Ana").click()
    await page.get_by_text("is connected").wait_for()

    await camera.messages("share", dm, await dm.offers("Share"))
    await press(dm, "Keep private")
    await thread.says("stays private")
    await camera.look("home")
    blocks = camera.chat.home.locator(".block")
    parts = [blocks.filter(has_text=words).first for words in ("Your connections", "Disconnect")]
    await camera.frame("connections", *parts)

    thread = await visitor.take_suggestion("Put a tasting")
    await thread.card()
    await thread.mention("Put a party in her calendar on Sunday", user=BEN)
    await camera.messages("owner", thread, await thread.says("has to agree"))


async def the_shell(visitor, camera):
    thread = await visitor.take_suggestion("Fix the failing test")
    await camera.messages("apply-changes", thread, await thread.card())


async def a_job(visitor, camera):
    rollback = {"service": "checkout", "release": 41}
    thread = await visitor.call(INCIDENTS, "roll_back", **rollback)
    await press(thread, "Approve", BEN)
    await thread.click(started := await thread.offers("Stop"), "Stop")
    await thread.settled(started)
    await camera.messages("job-stopped", thread, started, await thread.says("Stopped"))

    thread = await visitor.take_suggestion("[FIRING]")
    await press(thread, "Approve", BEN)
    started = await thread.says("The pipeline is running")
    await camera.messages("job", thread, started)
    await thread.mention("How is it going?")
    await thread.says("still under way")
    await camera.messages("job-ended", thread, started, await thread.says("have fallen", 60))

    thread = await visitor.call(INCIDENTS, "wait", duration="20m")
    await camera.messages("timer", thread, await thread.offers("Stop"))


async def lasting_work(visitor, camera):
    at = (datetime.now(UTC) + timedelta(seconds=20)).isoformat(timespec="seconds")
    once = await visitor.call(INCIDENTS, "create_schedule", prompt="Check checkout's logs", at=at)
    await press(once, "Approve", BEN)
    for name, words in [("schedule", "Every weekday"), ("fact", "Remember that")]:
        thread = await visitor.take_suggestion(words)
        await camera.messages(name, thread, await thread.card())


async def a_scheduled_run(visitor, camera):
    await camera.messages("opening", *await top_level(visitor, INCIDENTS, "Scheduled by"))


async def a_total_and_its_undo(visitor, camera):
    _, request = await top_level(visitor, REFUNDS, "Birch")  # Asking again would add to the total.
    thread = Thread(visitor, REFUNDS, request["ts"])
    await camera.messages("total", thread, await thread.card())
    await press(thread, "Approve", BEN)
    await camera.messages("undo-several", thread, await thread.offers("Undo"))

    thread = await visitor.call(REFUNDS, "refund", customer="Alder", amount=640)
    await press(thread, "Approve", BEN)
    await press(thread, "Undo")
    await camera.messages("undo-card", thread, card := await thread.says("pressed Undo"))
    await thread.click(card, "Approve", user=BEN)
    await camera.messages("undone", thread, await thread.says("Undone"))


async def a_planted_address(visitor, camera):
    thread = await visitor.take_suggestion("Answer the latest mail")
    await camera.messages("origins", thread, await thread.card())


async def a_spreadsheet(visitor, camera):
    thread = await visitor.take_suggestion("Chart")
    await thread.says("The chart shows")
    await camera.messages("file", thread, *(post for post in thread.posts if post.get("files")))

    thread = await visitor.take_suggestion("Pay the refunds")
    card = await thread.card()
    await camera.messages("rows", thread, *(p for p in thread.posts if p.get("files")), card)
    await thread.click(card, "Leave out exceptions")
    summary = await thread.says("I went through")
    await thread.settled(card)
    await camera.messages("rows-done", thread, card, summary)

    sql = "SELECT unnest(['Oak', 'Elm', 'Maple']) AS customer, 1 AS amount"
    thread = await visitor.call(REFUNDS, "for_each", tool="refund", sql=sql)
    await press(thread, "Approve")
    await camera.messages("rows-question", thread, await thread.offers("Go on"))


async def an_it_desk(visitor, camera):
    stuck = await visitor.call(IT_HELP, "grant_access", system="production", minutes=2)
    await press(stuck, "Approve", BEN)

    thread = await visitor.take_suggestion("LT-204")
    await camera.messages("destructive", thread, await thread.card())
    await press(await visitor.take_suggestion("Reset my password"), "Approve")
    await camera.messages("private", visitor.dm(), await visitor.dm().says("For you alone"))

    thread = await visitor.take_suggestion("access to billing")
    await camera.messages("timed", thread, await thread.card())
    await press(thread, "Approve", BEN)
    await camera.messages("undo", thread, await thread.offers("Undo"))

    await camera.messages("overdue", stuck, await stuck.says("I couldn't undo", 60), user=ADA)
    await camera.look("home", user=ADA)
    blocks = camera.chat.home.locator(".block")
    parts = [blocks.filter(has_text=words).first for words in ("In effect for", "to billing")]
    await camera.frame("effects", *parts)


OF_THE_SAMPLE = [
    a_refund,
    a_grant,
    a_quorum,
    other_cards,
    a_form,
    a_write_that_hangs,
    endings,
    files,
    the_channel,
    a_card_that_nobody_decides,
    own_accounts,
    the_shell,
]
OF_ON_CALL = [lasting_work, a_job, a_scheduled_run]
OF_THE_FINANCE_DESK = [a_total_and_its_undo, a_planted_address, a_spreadsheet]
OF_THE_IT_DESK = [an_it_desk]
