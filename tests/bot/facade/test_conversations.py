from sayso_handlers.standins.model import call
from tests.support.team import done


async def test_a_click_on_approve_starts_its_call_in_the_commit_that_stores_it(office):
    await office.start()
    office.model.script(call("deploy", service="api"), done())
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    # All that one transaction writes carries the same time.
    stored = office.query("SELECT sent_at FROM inbox ORDER BY id DESC LIMIT 1")
    assert office.query("SELECT started_at FROM attempts") == stored
