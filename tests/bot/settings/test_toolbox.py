import sys

import pytest

from sayso.settings import ConfigError, load_tools
from sayso_tools.builtin.files import FILE_TOOL_NAMES

SOURCE = "from sayso import tool\n@tool(risk='write')\ndef {}():\n    'Do it.'\n"


@pytest.fixture
def tools(load, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for folder in ("work", "code/data", "state"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "code/release.py").write_text(SOURCE.format("deploy"))
    (tmp_path / "to_top").symlink_to(tmp_path)

    def tools(config):
        settings = load(config, SAYSO_DATABASE_URL="sqlite:///state/sayso.db")
        return load_tools(settings, reserved={"done"})

    return tools


def test_the_file_tools_and_the_users_are_loaded(tools):
    loaded = tools(
        "tools.python = 'code'\n"
        "defaults.tools = { deploy = 'ask', 'read_*' = 'auto', grep = 'off', 'git__*' = 'ask' }\n"
        "channels.C0OPS = { workspace = 'work', tools = { edit_file = 'ask' } }"
    )
    assert loaded.keys() > {*FILE_TOOL_NAMES, "fetch_url", "post_file", "chart", "deploy"}


def test_config_sets_any_tools_timeout_and_risk(tools):
    plain = tools("tools.python = 'code'")
    changed = tools(
        "tools.python = 'code'\n[tools.override]\n"
        "deploy = { risk = 'destructive', timeout = '10m' }\n'*' = { timeout = 5 }"
    )
    assert (changed["deploy"].risk, changed["deploy"].timeout) == ("destructive", 600)
    assert (changed["grep"].risk, changed["grep"].timeout) == ("read", 5)
    assert changed["deploy"].fingerprint != plain["deploy"].fingerprint
    assert changed["grep"].fingerprint == plain["grep"].fingerprint


@pytest.mark.parametrize("name", ["grep", "done"])
def test_a_built_in_name_cannot_be_taken(tools, tmp_path, name):
    (tmp_path / "clash.py").write_text(SOURCE.format(name))
    with pytest.raises(ConfigError, match=f"{name} is the name of a built-in"):
        tools("tools.python = ['clash.py']")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("tools.python = ['gone.py']", "tools.python: gone.py is not a file"),
        ("dms.tools.red_file = 'off'", 'dms.tools.red_file: .*Did you mean "read_file"'),
        ("tools.override.gerp.timeout = 5", 'tools.override.gerp: .*Did you mean "grep"'),
        ("dms.tools.done = 'off'", "always has this tool"),
        ("channels.C0A.tools.grep = 'auto'", "channels.C0A.tools.grep: .*needs a workspace"),
        ("channels.C0A.tools.shell = 'auto'", "channels.C0A.tools.shell: .*needs a workspace"),
        ("dms.workspace = 'work'\nchannels.Deploys.tools.grep = 'auto'", "needs a workspace"),
        ("tools.workspace = 'gone'", "tools.workspace: .*gone is not a folder"),
        ("tools.workspace = '.'", "contains the config"),
        ("channels.C0A.workspace = 'to_top'", "channels.C0A.workspace: .*contains the config"),
        ("dms.workspace = 'state'", "contains the database"),
        ("tools = { python = 'code/release.py', workspace = 'code' }", "contains tool code"),
        ("tools = { python = 'code', workspace = 'code/data' }", "inside the tool folder"),
    ],
)
def test_an_unsound_use_of_tools_stops_start_up(tools, config, message):
    with pytest.raises(ConfigError, match=message):
        tools(config)


@pytest.mark.parametrize(("link", "what"), [(".env", ".env"), ("code/linked.py", "tool code")])
def test_a_workspace_cannot_hold_the_target_of_a_guarded_link(tools, tmp_path, link, what):
    (tmp_path / "work/target.py").touch()
    (tmp_path / link).symlink_to(tmp_path / "work/target.py")
    with pytest.raises(ConfigError, match=f"contains {what}"):
        tools("tools = { python = 'code', workspace = 'work' }")
