from sayso.settings import load_settings
from sayso_handlers.playground.cast import Cast
from sayso_handlers.standins.slack import SlackServer

CONFIG = """
admins = ["U0BOSS"]
[defaults]
users = ["U0BOSS", "U0LEAD", "U0TEMP"]
escalate_to = ["U0CHIEF"]
rules = [{ tool = "*", require = [["U0LEAD"]] }]
[channels.ops]
schedules.jobs = { prompt = "Check", cron = "@daily", on_behalf_of = ["U0OWNER"] }
triggers = [{ app = "B0ALERTS", instructions = "Look." }]
"""


async def test_the_playground_gives_people_the_roles_that_the_config_does(tmp_path):
    (tmp_path / "sayso.toml").write_text(CONFIG)
    async with SlackServer() as slack:
        cast = Cast(slack)
        cast.add_those_named_in(load_settings(tmp_path / "sayso.toml", {}))
        await slack.app_say(cast.apps["B0ALERTS"], "C0OPS", "Disk full")
        assert slack.messages("C0OPS")[0]["bot_id"] == "B0ALERTS"
    roles = {person.id: person.role for person in cast.people}
    named = [roles[person] for person in ("U0BOSS", "U0LEAD", "U0CHIEF", "U0TEMP")]
    assert named == ["admin", "approver", "backup approver", "requester"]
    assert roles["U0OWNER"] == "requester"
