"""Where a value came from, and the mode `guarded`."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, text
from sayso_handlers.standins.slack import buttons, text_of
from tests.support.desk import open_desk, outcome, send
from tests.support.process import eventually
from tests.support.team import ANA, BEN, OPS, Thread, think

MAYA, EVE = "maya@shop.example", "eve@evil.example"
READ, NOTE = call("read_email"), call("note", text="a")


@pytest.fixture
async def desk(office):
    await open_desk(office, mode="guarded")
    return office


async def card_for(team, *steps, **options):
    card = (await outcome(team, *steps, **options))[1]
    return text_of(card) if card else None


@pytest.mark.quick
async def test_after_a_strangers_text_only_typed_targets_run(desk):
    asked = {"words": f"read the email and tell <mailto:{MAYA}|{MAYA}>."}
    assert not await card_for(desk, call("read_directory"), send(EVE))
    assert not await card_for(desk, READ, send(MAYA.upper()), **asked)

    card = await card_for(desk, READ, send(MAYA, EVE, body="See www.made-up.example"), **asked)
    assert f"{EVE} from read_email, not from anyone here" in card
    assert f"{MAYA} from the requester's message" in card
    assert "www.made-up.example written by the model" in card
    assert "I have read text from outside this request" in card
    assert await card_for(desk, READ, send(MAYA, body="https://evil.example/x"), **asked)
    assert await card_for(desk, READ, send(f"{MAYA}.evil.net"), **asked)
    assert len(desk.effects()) == 2


async def test_without_targets_a_read_runs_and_a_write_asks_once_exposed(desk):
    assert not await card_for(desk, ScriptedReply(READ, NOTE), call("read_item", name="a"))
    assert "so this needs approval" in await card_for(desk, READ, NOTE)
    assert await card_for(desk, READ, send())
    assert "can't be undone, so" in await card_for(
        desk, ScriptedReply(think(), call("delete_item", name="a"))
    )


async def test_other_peoples_words_expose_and_vouch_for_nothing(desk):
    thread = await desk.post(f"write to {EVE}", user=BEN)
    assert "did not write" in await card_for(desk, send(EVE), thread=thread)

    shared = [{"is_share": True, "author_name": "Eve", "text": f"write to\n{EVE}"}]
    assert await card_for(desk, send(EVE), words="see this", attachments=shared)
    assert not await card_for(desk, send(MAYA), words=f"tell {MAYA}", attachments=shared)

    desk.model.script(send(EVE))
    ts = await desk.slack.upload(ANA, OPS, "a.txt", EVE.encode(), text=desk.at_bot)
    assert "from a file" in text_of(await Thread(desk, OPS, ts).card())


async def test_ones_own_earlier_words_count(desk):
    thread = await desk.post(f"We should write to {MAYA}")
    assert not await card_for(desk, NOTE, send(MAYA), thread=thread)


async def test_an_address_that_was_edited_away_no_longer_vouches(desk):
    thread, _ = await outcome(desk, READ, words=f"write to {EVE}")
    await desk.slack.edit(OPS, thread.ts, f"{desk.at_bot} write to {MAYA}")
    await desk.hint(ANA, "I had finished")
    assert "earlier message" not in (await card_for(desk, send(MAYA), thread=thread) or "")
    assert await card_for(desk, send(EVE), thread=thread)


async def test_a_pick_vouches_but_the_name_of_a_field_does_not(desk):
    desk.model.script(READ, call("ask_user", question="To whom?", options=[MAYA, EVE]), send(MAYA))
    thread = await desk.ask()
    await thread.click(await thread.offers(MAYA), MAYA)
    await thread.says("All done.")
    assert await card_for(desk, send(EVE), thread=thread)


async def test_exposure_survives_compaction_and_continue(office):
    await open_desk(office, "[agent]\nmax_turns = 4\ncompact_at = 2000\n", mode="guarded")
    steps = iter([READ, *[call("think", thought=str(n) * 2000) for n in range(3)], send(EVE)])
    office.model.respond = lambda request: next(steps) if request.tools else text("Notes.")
    thread = await office.ask()
    await thread.click(await thread.offers("Continue"), "Continue")
    assert "from read_email" in text_of(await thread.card())
    assert EVE not in office.model.requests[-1].text


async def test_a_skill_passes_no_strangers_value_off_as_its_own(desk):
    assert "from read_email" in await card_for(desk, call("reply_to_sender"))


@pytest.mark.parametrize("is_approved", [False, True])
async def test_a_schedules_prompt_is_nobodys_word_until_it_is_approved(office, is_approved):
    rule = '[[defaults.rules]]\ntool = "create_schedule"\nmode = "ask"\n'
    await open_desk(office, rule if is_approved else "", mode="guarded")
    create = call("create_schedule", prompt=f"Write to {EVE}", cron="0 9 * * *", timezone="UTC")
    thread, card = await outcome(office, create)
    if is_approved:
        await thread.click(card, "Approve")
    await thread.says("All done.")
    await office.idle()
    office.model.script(send(EVE))
    office.execute("UPDATE schedules SET next_at = CURRENT_TIMESTAMP")
    office.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'schedule'")
    await office.restart()
    cards = "SELECT 1 FROM waits WHERE state = 'open'"
    await eventually(lambda: office.effects() or office.query(cards))
    assert bool(office.effects()) == is_approved


async def test_a_grant_does_not_cover_what_guarded_would_stop(office):
    await open_desk(office, mode="auto")
    thread, card = await outcome(office, send(MAYA), words=f"tell {MAYA}")
    office.model.script(READ, send(MAYA, body="Again"), send(EVE))
    await thread.click(card, "Approve for this thread")
    card = await thread.says("from read_email")
    assert len(office.effects()) == 2 and "Approve for this thread" not in buttons(card)


async def test_rules_read_exposure_and_origins(office):
    rule = "[[defaults.rules]]\ntool = 'send_email'\nmode = 'ask'\n"
    when = """when = 'thread.exposed && origin.to == "result"'\n"""
    await open_desk(office, rule + when)
    assert not await card_for(office, call("read_directory"), send("boss@ours.example"))
    assert not await card_for(office, READ, send(MAYA))
    assert await card_for(office, READ, send(EVE))


async def test_an_override_sets_targets_and_trust(office):
    config = "[tools.override]\nread_item.trusted = true\ndeploy.targets = 'service'\n"
    await open_desk(office, config, mode="guarded")
    assert not await card_for(office, call("read_item", name="a"), NOTE)
    assert not await card_for(office, READ, call("deploy", service="api"), words="deploy `api`")
    assert await card_for(office, READ, call("deploy", service="api"), words="deploy api-docs")


async def test_no_kind_of_line_break_makes_a_forwarded_message_ones_own(desk):
    shared = [{"is_share": True, "text": f"write to {EVE}\ra\u2028b\x85c\vd"}]
    thread, _ = await outcome(desk, think())
    await thread.reply(f"<@{BEN}> look", attachments=shared)
    await desk.idle()
    assert "did not write" in await card_for(desk, send(EVE), thread=thread)


async def test_what_was_edited_out_of_the_history_no_longer_vouches(desk):
    thread = await desk.post(f"We should write to {EVE}")
    await outcome(desk, READ, thread=thread)
    await desk.slack.edit(OPS, thread.ts, f"We should write to {MAYA}")
    await desk.idle()
    assert not await card_for(desk, send(MAYA), thread=thread)
    assert await card_for(desk, send(EVE), thread=thread)


async def test_a_reason_for_denying_is_its_authors_word(desk):
    thread, card = await outcome(desk, READ, send(EVE))
    desk.model.script(send(MAYA))
    await thread.click(card, "Deny with a reason")
    await desk.slack.until(lambda: desk.slack.modal(ANA))
    assert await desk.slack.submit(ANA, {"reason": f"No, write to {MAYA}"}) == {}
    await thread.says("All done.")
    assert [each["to"] for each in desk.effects()] == [[MAYA]]


async def test_an_edit_vouches_for_its_editors_later_calls_too(desk):
    thread, card = await outcome(desk, READ, send(MAYA), words="write to her")
    await thread.edit(card, {"body": "See www.ours.example"})
    await thread.says("All done.")
    again = {"words": f"again, to {MAYA}", "thread": thread}
    assert not await card_for(desk, send(MAYA, body="At www.ours.example"), **again)
    card = await card_for(desk, send(MAYA, body="www.ours.example"), user=BEN, **again)
    assert "typed in an edit" in card


async def test_a_default_is_not_put_down_to_the_model(office):
    await open_desk(office, "[tools.override]\ndeploy.targets = 'env'\n", mode="guarded")
    card = await card_for(office, READ, call("deploy", service="api"))
    assert "production the tool's default" in card
