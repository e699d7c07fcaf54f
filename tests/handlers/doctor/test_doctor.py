import json

import pytest

from sayso.settings import load_settings
from sayso_handlers.slack.client.installation import needed_scopes
from sayso_handlers.slack.client.manifest import SCOPES
from tests.support.mcp import ODD, stdio
from tests.support.mcp_scripted_server import offer, scripted_server
from tests.support.team import ANA, BEN, GUEST, OUTSIDER

SAFE = '[defaults]\ntools = { read_item = "auto" }\n'


@pytest.fixture(autouse=True)
def installed_from_the_manifest(office):
    office.slack.scopes = set(SCOPES)


async def examine(office, config="", defaults=SAFE):
    """The failures and the warnings."""
    if config is not None:
        office.configure(config, defaults=defaults)
    code, output = await office.command("doctor", "--json")
    findings = json.loads(output)
    failures, warnings = (
        [finding["message"] for finding in findings if finding["status"] == status]
        for status in ("fail", "warn")
    )
    assert code == (1 if failures else 0)
    return failures, warnings


def assert_say(messages, *phrases):
    assert len(messages) == len(phrases), messages
    for phrase in phrases:
        assert any(phrase in message for message in messages), (phrase, messages)


async def test_a_sound_set_up_passes_every_check(office):
    office.slack.add_group("S0ONCALL", "oncall", [ANA, BEN, GUEST])
    channel = '[channels."#ops"]\napprovers = ["@oncall"]\nquorum = 2\ntools = { deploy = "ask" }\n'
    office.configure(channel, defaults=SAFE)
    code, output = await office.command("doctor")
    assert (code, output.splitlines()[-1]) == (0, "Failures: 0. Warnings: 0.")
    for words in ["deploy", "up to date", "Socket Mode", "is a member", "2 can approve", "claude-"]:
        assert words in output


async def test_every_failure_is_reported_in_one_go(office):
    office.variables = {"SLACK_APP_TOKEN": "xapp-wrong-0001", "SAYSO_DATABASE_URL": "sqlite:///n"}
    (office.folder / "n").write_text("These are my notes. " * 100)
    (office.folder / "broken.py").write_text("import missing_library\n")
    office.slack.scopes -= {"reactions:write", "files:read"}
    office.slack.add_channel("C0FAR", "far", bot_is_member=False)
    (office.folder / "sayso.toml").write_text(
        '[agent]\nmodel = "claude-nothing"\n'
        '[tools]\npython = ["broken.py", "gone.py", "ops_tools.py"]\n'
        '[channels."#opps"]\n[channels."#far"]\n[channels.C0GONE]\n[channels.dev]\n'
        '[channels.C0DEV]\ntools = { delete_item = "allow" }\n'
    )
    failures, warnings = await examine(office, None)
    assert_say(
        failures,
        *("missing_library", "gone.py is not a file", "not a database", "rejected SLACK_APP_TOKEN"),
        *("reactions:write", 'Did you mean "#ops"', "`/invite @sayso` in #far", "C0GONE"),
        *("same channel", "`agent.model`"),
    )
    assert_say(warnings, "files:read", "delete_item is destructive", "nothing has no known price")


@pytest.mark.parametrize("value", ["", "wrong-value-0001"])
@pytest.mark.slow
async def test_each_missing_or_rejected_token_is_named_and_never_shown(office, value):
    names = ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "ANTHROPIC_API_KEY"]
    office.variables = dict.fromkeys(names, value)
    assert_say((await examine(office))[0], *names)
    assert "wrong-value" not in office.log


async def test_a_config_that_does_not_load_is_a_failure(office):
    assert_say((await examine(office, "[agent]\nmax_turn = 1\n"))[0], "max_turns")


async def test_a_tool_that_does_not_exist_is_a_failure(office):
    failures, _ = await examine(office, '[channels.C0OPS]\ntools = { deplyo = "ask" }\n')
    assert_say(failures, 'Did you mean "deploy"')


async def test_a_tool_reads_its_key_from_dotenv_and_cannot_leak_it(office):
    (office.folder / ".env").write_text("DEPLOY_KEY=made-up-deploy-key\n")
    (office.folder / "ops_tools.py").write_text("import os\nint(os.environ['DEPLOY_KEY'])\n")
    assert_say((await examine(office, 'secrets = ["DEPLOY_KEY"]\n'))[0], "'[redacted]'")


async def test_approvers_must_be_able_to_approve(office):
    office.slack.add_user("U0LEFT", "Lee", deleted=True)
    office.slack.add_group("S0GUESTS", "guests", [GUEST])
    members = [ANA, GUEST, OUTSIDER, "U0LEFT", "U0SAYSO", "U0NOBODY", "S0GUESTS", "@gests"]
    config = f"[channels.C0OPS]\napprovers = {json.dumps(members)}\nquorum = 2\n"
    assert_say(
        (await examine(office, config))[0],
        *(f"{GUEST} is a guest", f"{OUTSIDER} is a guest", "U0LEFT is deactivated"),
        *("U0SAYSO is a bot", "U0NOBODY is unknown", "S0GUESTS has no", 'mean "@guests"'),
        "1 can approve, and the quorum is 2",
    )


@pytest.mark.parametrize("terms", ["quorum = 2", "self_approval = false"])
async def test_terms_that_the_starter_cannot_meet_need_approvers(office, terms):
    failures, _ = await examine(office, f'[dms]\n{terms}\ntools = {{ deploy = "ask" }}\n')
    assert_say(failures, "dms: nobody can approve deploy")


async def test_a_person_named_twice_counts_once(office):
    office.slack.add_user(ANA, "Ana", email="ana@example.com")
    approvers = f'approvers = ["{ANA}", "Ana@example.com", "no@example.com"]\n'
    failures, warnings = await examine(
        office, f"[channels.C0OPS]\n{approvers}self_approval=false\n"
    )
    assert_say(failures, "no@example.com is unknown")
    assert_say(warnings, "1 can approve, and the quorum is 1, so an approver's own request")


@pytest.mark.parametrize(
    ("config", "phrases"),
    [
        ("", ["No tool of ops_tools.py is enabled"]),
        (SAFE + '[channels.C0OPS]\ntools = { "git_*" = "auto" }', ['tools."git_*" matches no']),
        ('[channels.C0OPS]\ntools = { "del*" = "allow" }', ["delete_item is destructive"]),
        ('[dms]\ntools = { note = "allow" }', ["In a DM, anyone can run note"]),
        (
            '[defaults]\ntools = { deploy = "auto" }',
            ["DM, anyone can approve their own call of deploy", "own, anyone can approve"],
        ),
        (f'[defaults]\napprovers = ["{BEN}"]\ntools = {{ deploy = "auto" }}', []),
        (f'[defaults]\nrequire = [["{BEN}"]]\ntools = {{ deploy = "auto" }}', []),
        (f'[defaults]\nusers = ["{GUEST}"]\ntools = {{ deploy = "auto", note = "allow" }}', []),
        (
            f'[ceiling."de*"]\napprovers = ["{BEN}"]\n[defaults]\ntools."de*" = "allow"',
            [],
        ),
        (
            SAFE + '[ceiling]\n"git_*" = "ask"\n[[dms.rules]]\ntool = "svn_*"',
            ['ceiling."git_*" matches no', "dms.rules (item 1) matches no"],
        ),
        (
            '[dms]\ntools.delete_item = "ask"\nrules = [{ tool = "del*", mode = "allow", '
            "when = 'args.name == \"tmp\"' }]",
            [
                "destructive, and dms.rules (item 1) lets it run",
                "anyone can run delete_item under dms.rules (item 1)",
                "anyone can approve their own call of delete_item.",
            ],
        ),
        (
            SAFE + 'escalate_after = "1h"\n[dms]\nremind_after = "2d"',
            ["defaults: `escalate_after` has nobody", "dms: a card expires before `remind_after`"],
        ),
        (
            SAFE + f'escalate_after = "1h"\nescalate_to = ["{BEN}"]\n'
            'rules = [{ tool = "deploy", approval_timeout = "5m" }]',
            ["`escalate_after` is up. Make it shorter than the timeout of defaults.rules"],
        ),
    ],
)
@pytest.mark.slow
async def test_risky_policy_is_a_warning(office, config, phrases):
    failures, warnings = await examine(office, defaults=config)
    assert failures == []
    assert_say(warnings, *phrases)


@pytest.mark.parametrize(
    ("scope", "config"),
    [
        ("usergroups:read", 'admins = ["@oncall"]\n'),
        ("usergroups:read", '[dms]\napprovers = ["S0ONCALL"]\n'),
        ("users:read.email", 'admins = ["ana@example.com"]\n'),
        ("im:write", f'[channels.C0OPS]\napprovers = ["{BEN}"]\n'),
        ("im:write", '[dms]\nnotify = "dm"\n'),
    ],
)
@pytest.mark.slow
async def test_start_up_needs_a_scope_only_when_the_config_does(office, scope, config):
    office.slack.scopes.discard(scope)
    await office.start()
    await office.bot.kill()
    office.configure(config)
    code, output = await office.command("run", "--port", "0")
    assert code == 1
    assert f"lacks {scope}" in output


@pytest.mark.parametrize(
    "config",
    [
        f'dms.require = [["{BEN}"]]',
        f'dms.escalate_to = ["{BEN}"]',
        'defaults.approvers_from = "people.py:manager"',
        f'ceiling.deploy.approvers = ["{BEN}"]',
        f'dms.rules = [{{ tool = "deploy", approvers = ["{BEN}"] }}]',
    ],
)
def test_naming_approvers_anywhere_needs_the_scope_for_dms(tmp_path, config):
    (tmp_path / "sayso.toml").write_text(config)
    assert "im:write" in needed_scopes(load_settings(tmp_path / "sayso.toml", {}))


async def test_rules_the_ceiling_and_require_need_people_enough(office):
    office.slack.add_group("S0LEADS", "leads", [BEN])
    (office.folder / "people.py").write_text("def manager(requester):\n    return []\n")
    config = f"""
        [ceiling]
        note = {{ approvers = ["{ANA}"], quorum = 3 }}
        [channels.C0OPS]
        tools = {{ note = "allow", deploy = "ask" }}
        require = [["S0LEADS"], ["{BEN}"]]
        users = ["U0NOBODY"]
        rules = [{{ tool = "deploy", when = "true", approvers = ["{BEN}"], quorum = 2 }}]
        [channels.C0DEV]
        tools = {{ deploy = "ask" }}
        approvers_from = "people.py:manager"
        self_approval = false
    """
    assert_say(
        (await examine(office, config))[0],
        "U0NOBODY is unknown",
        "channels.C0OPS: 1 can approve, and `require` takes a different person",
        "rules (item 1), for deploy: 1 can approve, and the quorum is 2",
        "for note: 1 can approve, and the quorum is 3",
    )


async def test_changes_made_in_slack_are_examined_and_listed(office):
    office.configure('[channels."#ops"]\ntools = { deploy = "ask" }\n', defaults=SAFE)
    await office.command("tools", "--channel", "#ops")
    assert not (office.folder / "sayso.db").exists()
    await office.command("migrate")
    for channel, changes, paused in [
        ("C0OPS", {"approvers": [BEN], "quorum": 2, "tools": {"note": "allow"}}, False),
        ("C0DEV", {"tools": {"delete_item": "allow"}}, False),
        ("*", {}, True),
    ]:
        office.execute(
            "INSERT INTO channel_changes (channel, version, changes, paused, changed_by, "
            "changed_at) VALUES "
            f"('{channel}', 1, '{json.dumps(changes)}', {paused}, 'U0ADA', '2026-01-01')"
        )
    failures, warnings = await examine(office, None)
    assert_say(failures, 'channels."#ops": 1 can approve, and the quorum is 2')
    assert_say(warnings, "paused everywhere", "`/sayso tool delete_item ask` in C0DEV")
    _, output = await office.command("tools", "--channel", "#ops")
    assert "note write allow runs note, set in Slack" in " ".join(output.split())
    office.variables["SLACK_BOT_TOKEN"] = ""
    assert "in Slack are left out" in (await office.command("tools", "--channel", "#ops"))[1]


@pytest.mark.slow
async def test_servers_are_tried_and_the_names_of_their_tools_checked(office):
    office.variables["OWN_KEY"] = "a-made-up-key"
    (office.workspace / "broken").touch()
    config = stdio("odd", ODD) + stdio("bad", ODD, 'cwd = "workspace"', 'env.KEY = "${OWN_KEY}"')
    config += """
        [tools.override]
        odd__hung.timeout = "1m"
        note.risk = "destructive"
        [channels.C0OPS]
        tools = { odd__ecko = "ask", odd__exit = "allow", bad__echo = "ask", note = "allow" }
    """
    failures, warnings = await examine(office, config)
    assert_say(failures, "The key [redacted] has expired.")
    assert_say(
        warnings,
        "odd__ecko matches no tool. Did you mean",
        "override.odd__hung matches no tool",
        "odd__exit is destructive",
        "note is destructive",
    )


async def test_runs_that_nobody_starts_need_named_approvers_and_real_people(office):
    office.slack.add_user("U0LEFT", "Lee", deleted=True)
    job = 'prompt = "Check", cron = "@daily"'
    failures, warnings = await examine(
        office,
        f"""
        [channels.C0OPS]
        tools = {{ deploy = "ask", note = "allow", create_schedule = "ask" }}
        triggers = [{{ app = "A0PAGER", instructions = "Look." }}]
        schedules.bare = {{ {job} }}
        schedules.owned = {{ {job}, on_behalf_of = ["{ANA}", "U0GONE", "U0LEFT"] }}
        [channels.C0DEV]
        approvers = ["{BEN}"]
        allow_guests = true
        tools = {{ deploy = "ask" }}
        triggers = [{{ app = "A0PAGER", instructions = "Look." }}]
        schedules.guests = {{ {job}, on_behalf_of = ["{GUEST}"] }}
        [dms]
        tools = {{ remember = "allow", forget = "ask", create_schedule = "auto" }}
        """,
    )
    assert_say(failures, "U0GONE is unknown", "U0LEFT is deactivated")
    assert_say(
        warnings,
        "A0PAGER starts, nobody can approve deploy, note.",
        "schedules.bare, nobody can approve deploy.",
        "--no-agent",
    )


@pytest.mark.slow
async def test_a_servers_tool_that_is_left_out_is_a_warning(office):
    async with scripted_server(offer("save"), offer("find", description={"en": "Finds"})) as wiki:
        _, warnings = await examine(office, wiki.config)
    assert any('"find"' in warning and "description" in warning for warning in warnings)


@pytest.mark.slow
async def test_a_rule_is_tried_on_the_schema_that_a_server_gives(office):
    rule = '[[defaults.rules]]\ntool = "wiki__*"\nwhen = "args.pge == \'Home\'"\nmode = "ask"\n'
    async with scripted_server(offer("save", {"page": {"type": "string"}})) as wiki:
        failures, _ = await examine(office, rule + wiki.config)
    assert_say(failures, 'for wiki__save: there is no args.pge. Did you mean "page"?')
