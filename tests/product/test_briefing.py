"""The model is told what a colleague in the thread would know."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, text
from tests.support.desk import open_desk, outcome
from tests.support.team import ANA, BEN, DEV, OPS, Thread, done

ACCEPT = text('{"verdict": "accept", "reason": "It fits.", "confidence": 1}')


def descriptions(request):
    return {tool["name"]: tool["description"] for tool in request.body["tools"]}


@pytest.mark.quick
async def test_it_knows_the_place_the_person_the_tools_and_who_approved(office):
    config = f'[channels.C0OPS]\napprovers = ["{BEN}"]\n'
    await office.start_with(config, call("deploy", service="api"))
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.says("All done.")

    first, second = office.model.requests
    assert 'public channel "#ops". Anyone in the workspace can read' in first.new_text
    assert f"Tools act for {ANA}" in first.new_text
    assert "10 replies" in first.system and "32 calls" in first.system
    tools = descriptions(first)
    assert tools["read_item"].startswith("[Only reads] ")
    assert tools["note"].startswith("[Changes things] ")
    assert tools["deploy"].startswith("[Changes things; asks] ")
    assert tools["delete_item"].startswith("[Changes things for good; asks] ")
    assert "not the team's databases" in tools["query"]
    assert second.new_text.count(f'["Ben Okafor" ({BEN}) approved your deploy call.]') == 1


async def test_each_kind_of_place_is_told_without_changing_the_prefix(office):
    office.slack.add_channel("C0PAY", "payroll", private=True)
    office.slack.add_group_dm("C0TRIO", [ANA, BEN])
    await office.start_with("")
    await (await office.ask(channel="C0PAY")).says("All done.")
    await (await office.ask(channel="C0TRIO")).says("All done.")
    await (await office.dm("hello")).says("All done.")
    private, group, dm = office.model.requests
    assert 'private channel "#payroll"' in private.text
    assert "a group DM" in group.text and "Only this person" in dm.text
    assert (private.system, private.body["tools"]) == (group.system, group.body["tools"])


async def test_it_is_told_again_only_when_tools_act_for_someone_else(office):
    await office.start_with("", done("One."), done("Two."), done("Three."))
    thread = await office.ask()
    await thread.says("One.")
    await thread.mention("again")
    await thread.says("Two.")
    await thread.mention("my turn", user=BEN)
    await thread.says("Three.")
    _, second, third = office.model.requests
    assert "Tools act for" not in second.new_text and f"Tools act for {BEN}" in third.new_text
    assert third.text.count("You are in") == 1


async def test_a_rule_makes_a_tool_one_that_may_ask(office):
    rule = """{ tool = "note", when = "args.text == 'x'", mode = "ask" }"""
    await office.start_with(f"[channels.C0OPS]\nrules = [{rule}]\n")
    await (await office.ask()).says("All done.")
    assert descriptions(office.model.requests[0])["note"].startswith("[Changes things; may ask] ")


async def test_an_alerts_run_cannot_schedule_and_its_reviewer_sees_the_alert(office):
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    config = f"""
        [channels.C0OPS]
        approvers = ["{BEN}"]
        review = "writes"
        tools = {{ create_schedule = "auto" }}
        triggers = [{{ app = "{app}", instructions = "Find the cause." }}]
    """
    await office.start_with(config, done("Hello."), call("note", text="x"), ACCEPT)
    await (await office.ask()).says("Hello.")
    await Thread(office, OPS, await office.slack.app_say("Pager", OPS, "Disk full on db-3")).card()
    asked, alerted, review = office.model.requests
    assert "create_schedule" in asked.tools and "create_schedule" not in alerted.tools
    assert "Tools act for no person" in alerted.text
    assert "Disk full on db-3" in review.text.partition("overheard")[2]


async def test_it_is_told_when_its_turns_are_running_out(office):
    reads = [call("read_item", name=str(number)) for number in range(9)]
    await office.start_with("", *reads)
    await (await office.ask()).says("All done.")
    told = [request.new_text for request in office.model.requests[1:]]
    assert [bool(each) for each in told] == [False] * 6 + [True, False, True]
    assert "3 replies left" in told[6] and "last reply" in told[8]


async def test_going_in_circles_comes_with_a_next_step(office):
    await office.start_with("", *[ScriptedReply(call("read_item", name="a"))] * 4)
    await (await office.ask()).says("All done.")
    assert "Use that result, try another call" in office.model.requests[-1].results[0].text


async def test_a_stricter_mode_does_not_lift_the_guard_from_a_read(office):
    config = "[ceiling]\nread_item = 'auto'\n[tools.override]\nread_item.targets = 'name'\n"
    await open_desk(office, config, mode="guarded")
    _, card = await outcome(office, call("read_email"), call("read_item", name="secret"))
    assert card and descriptions(office.model.requests[0])["read_item"].startswith(
        "[Only reads; may"
    )
