import pytest
from pydantic import ValidationError
from sqlalchemy import make_url

from sayso.settings import ConfigError, Mode, load_settings
from sayso.settings.prices import price_of

TOKEN = "made_up_token_1234"


def test_an_empty_config_gives_the_defaults(load, tmp_path):
    settings = load()
    assert (settings.agent.max_turns, settings.agent.tool_timeout) == (10, 30)
    assert (settings.limits.lease, settings.limits.argument_bytes) == (15, 300_000)
    assert settings.tools.workspace is None
    assert settings.env.slack_bot_token is None
    assert settings.env.database_url == f"sqlite:///{tmp_path}/sayso.db"
    with pytest.raises(ValidationError, match="frozen"):
        settings.agent.max_turns = 99


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_load_however_they_were_saved(load, encoding, newline):
    config = (
        'admins = ["u0ana", " S0Oncall "]\n[defaults]\n'
        'instructions = """Café “rules”\napply"""\ntools = { deploy = "ASK" }\n'
    )
    dotenv = "export SLACK_BOT_TOKEN=\"bot\"\n# Note\nANTHROPIC_API_KEY = 'key' # Note\n"
    settings = load(config.replace("\n", newline), dotenv.replace("\n", newline), encoding)
    assert settings.admins == ("U0ANA", "S0ONCALL")
    assert settings.defaults.instructions == "Café “rules”\napply"
    assert settings.defaults.tools["deploy"] is Mode.ASK
    assert (settings.env.slack_bot_token, settings.env.anthropic_api_key) == ("bot", "key")


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("90", 90), ("0.5", 0.5), ('"90"', 90), ('"90s"', 90), ('"1h30m"', 5400), ('"2 Min"', 120)],
)
def test_a_duration_is_seconds(load, written, seconds):
    assert load(f"[limits]\nlease = {written}").limits.lease == seconds


@pytest.mark.parametrize("written", ["0", "-1", "true", "nan", "inf", '"1h30"', '"1,5s"', '"3x"'])
def test_a_doubtful_duration_is_refused(load, written):
    with pytest.raises(ConfigError, match=r"limits\.lease: .*duration"):
        load(f"[limits]\nlease = {written}")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[agent]\nmax_turn = 3", 'agent.max_turn: unknown key. Did you mean "max_turns"?'),
        ("[default]", 'default: unknown key. Did you mean "defaults"?'),
        ("[channels.'#ops']\ntool = {}", 'channels."#ops".tool: unknown key. Did you mean "tools"'),
        ("[tools]\nzzz = 1", "The keys here are python, workspace, http"),
        ("[agent]\nadmins = []", "belongs at the top of the file"),
        ("lease = 3", "belongs under [limits]"),
        ("[tools]\ndeploy = 'ask'", "tools.deploy: unknown key"),
        ("[agent]\ntools = { deploy = 'ask' }", "belongs under [defaults]"),
        ("path = 'x'", "path: unknown key"),
        ("[dms]\ntools = { deploy = 'alow' }", 'Did you mean "allow"?'),
        ("[dms]\ntools = ['deploy']", "dms.tools: expected a table"),
        ("[agent]\nmax_turns = true", "agent.max_turns: expected a whole number"),
        ("[agent]\nmax_turns = 0", "agent.max_turns: must be greater than or equal to 1"),
        ("admins = ['U0ANA', 'steve']", "admins (item 2): expected an id such as"),
        ("[agent]\nmodel = '${MODEL}'", "agent.model: MODEL is not set"),
        ("secrets = ['NOPE']", "secrets (item 1): NOPE is not set"),
        ("secrets = ['PIN']", "PIN is shorter than 8"),
        ("\n[agent\n", "line 2: not valid TOML"),
        ("[agent]\ngoal = “Help”", "curly (smart) quotes"),
        ("[agent]\ngoal\u00a0= 'Help'", "non-breaking"),
        ("```toml\n[agent]\n```", "code fence"),
        ("[channels.#ops]", "Put the name in quotes"),
        ("[limits]\nlease = 15s", "Put text values in quotes"),
        ('[tools]\nworkspace = "C:\\work"', "backslashes"),
        ("\0\0\1", "not a text file"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(load, tmp_path, config, message):
    with pytest.raises(ConfigError) as caught:
        load(config, PIN="1234")
    assert str(caught.value).startswith(str(tmp_path / "sayso.toml"))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_missing_config_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"gone\.toml: no such file"):
        load_settings(tmp_path / "gone.toml", {})


@pytest.mark.parametrize(
    ("config", "dotenv", "message"),
    [
        ("[agent]\nmax_turns = '${KEY}'", f"KEY={TOKEN}", "whole number"),
        ("[dms]\ntools = { a = '${KEY}' }", f"KEY={TOKEN}", "dms.tools.a"),
        ("secrets = ['${KEY}']", f"KEY={TOKEN}", "bare name"),
        (f"secrets = ['{TOKEN}']", f"KEY={TOKEN}", "List its name"),
        (f"secrets = ['{TOKEN}']", "", "not set"),
        (f"token = {TOKEN}", "", "line 1"),
        ("", f'A=1\n\n\nKEY="{TOKEN}', r"\.env, line 4: expected NAME=value"),
        ("", f"KEY=“{TOKEN}”", r"\.env, line 1: KEY: .*curly"),
        ("", f"SLACK_BOT_TOKEN={TOKEN}\u200b", "SLACK_BOT_TOKEN.*invisible"),
        ("", f"SLACK_API_URL={TOKEN}", "SLACK_API_URL.*https://"),
        ("", f"SAYSO_DATABASE_URL=mysql://me:{TOKEN}@db/sayso", "expected sqlite:///"),
        ("", "SAYSO_DATABASE_URL=sqlite:///:memory:", "name a file"),
    ],
)
def test_an_error_never_shows_a_secret(load, config, dotenv, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load(config, dotenv)
    assert TOKEN not in str(caught.value)


def test_variables_come_from_the_environment_and_then_dotenv(load):
    settings = load(
        "[agent]\ngoal = '${A} ${B} ${C} ${D} $${A} $5'\nmax_turns = '${TURNS}'",
        "A=file\nB=file\nC=${A}+${B}\nD='${A}'\nTURNS=7\nSLACK_APP_TOKEN=file",
        A="real",
        SLACK_APP_TOKEN=" ",
        SLACK_BOT_TOKEN='"quoted"',
    )
    assert settings.agent.goal == "real file real+file ${A} ${A} $5"
    assert settings.agent.max_turns == 7
    assert (settings.env.slack_app_token, settings.env.slack_bot_token) == (None, "quoted")
    assert settings.dotenv["B"] == "file"


def test_secrets_are_collected_and_kept_out_of_repr(load):
    settings = load(
        "secrets = ['LISTED']\nagent.model = '${MODEL}'\ntools.python = ['${LONG}', '${SHORT}']",
        "LISTED=listed-value\nSLACK_BOT_TOKEN=overridden-token",
        SLACK_BOT_TOKEN="bot-token",
        ANTHROPIC_API_KEY="api-key",
        SAYSO_DATABASE_URL="postgres://sayso:pass%40word@db/sayso",
        MODEL="not-a-secret",
        LONG="read_by_tools",
        SHORT="ops",
    )
    hidden = {"listed-value", "overridden-token", "bot-token", "api-key", "pass%40word"}
    assert set(settings.secret_values) == {*hidden, "pass@word", "read_by_tools"}
    assert not any(secret in repr(settings) for secret in hidden)
    assert settings.env.database_url == "postgresql://sayso:pass%40word@db/sayso"
    assert settings.env.database_file is None


def test_a_short_database_password_is_a_secret_only_inside_its_url(load):
    assert load(SAYSO_DATABASE_URL="postgresql://me:sayso@db/x").secret_values == (":sayso@",)


def test_a_sqlite_path_is_relative_to_the_config_whatever_its_folder_is_called(tmp_path):
    folder = tmp_path / "50%25 done? #1"
    folder.mkdir()
    (folder / "sayso.toml").touch()
    env = load_settings(folder / "sayso.toml", {"SAYSO_DATABASE_URL": "sqlite:///data/a.db"}).env
    assert env.database_file == folder / "data/a.db"
    assert make_url(env.database_url).database == str(env.database_file)


@pytest.mark.parametrize("name", ["bedrock", "foundry", "local"])
def test_web_search_is_refused_where_there_is_none(load, name):
    provider = f'[provider]\nname = "{name}"\nurl = "http://127.0.0.1:1"\n'
    with pytest.raises(ConfigError, match=r"web_search.*has no web search"):
        load(f"{provider}[channels.C0OPS]\nweb_search = true\n")


@pytest.mark.parametrize(
    "model",
    [
        "anthropic.claude-haiku-4-5",
        "us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "claude-haiku-4-5@20251001",
    ],
)
def test_a_providers_name_for_a_model_has_its_price(model):
    assert price_of(model, {}) == price_of("claude-haiku-4-5", {}) is not None
