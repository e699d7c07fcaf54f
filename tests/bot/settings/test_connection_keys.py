import pytest

from sayso.settings import ConfigError, load_settings, load_tools
from sayso.settings.sign_in_needs import missing_for_sign_in

URL = 'url = "https://desks.example/api"\n'
DESK = f'[connections.desk]\n{URL}auth = "person"\n'
TOOL = f'[tools.http.book]\ndescription = "Book."\nrisk = "write"\n{URL}connection = "desk"\n'


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (f"[connections.desk]\n{URL}", "connections.desk.auth: this is missing"),
        (DESK.replace("https", "http"), "tokens go only to an https:// address"),
        (DESK.replace("desk]", '"a/b"]'), "cannot name a connection"),
        (DESK + 'client_id = "a"', "`client_id` needs `issuer`"),
        (DESK + 'client_secret = "a"', "`client_secret` needs `client_id`"),
        (DESK + 'scopes = ["read write"]', "list each scope by itself"),
        (DESK + f"[mcp.desk]\n{URL}", "an MCP server has this name too"),
        (f'[mcp.a]\n{URL}scopes = ["read"]', "`scopes` needs auth"),
        ('[mcp.a]\ncommand = "a"\nauth = "shared"', "`auth` needs a `url`"),
        (f'[mcp.a]\n{URL}auth = "shared"\nheaders.authorization = "a"', "Sayso sets the Auth"),
        (TOOL, "book names the connection desk, and there is none"),
        (DESK + TOOL + 'headers.Authorization = "a"', "Sayso sets this header"),
        (DESK + TOOL.replace("https", "http"), "token goes only to https://"),
    ],
)
def test_a_mistake_is_explained(load, config, problem):
    with pytest.raises(ConfigError) as caught:
        load_tools(load(config), ())
    assert problem in str(caught.value)


def test_a_card_stands_for_one_kind_of_account_and_outlasts_a_new_client(load):
    client = 'issuer = "https://a.example"\nclient_id = "a"\nclient_secret = "made-up-secret"\n'
    configs = [DESK, DESK + client, DESK.replace("person", "shared")]
    own, again, shared = (load_tools(load(each + TOOL), ())["book"] for each in configs)
    assert own.fingerprint == again.fingerprint != shared.fingerprint
    assert own.is_personal and not shared.is_personal


def test_every_key_is_a_secret_and_must_be_long_only_if_it_is_used(load):
    variables = {"SAYSO_SECRET_KEY": f"{'n' * 32}, too-short", "SLACK_CLIENT_ID": "1.2"}
    variables["SLACK_CLIENT_SECRET"] = "made-up-secret"
    settings = load(DESK, **variables)
    assert {"n" * 32, "too-short", "made-up-secret"} <= {*settings.secret_values}
    [problem] = missing_for_sign_in(settings)
    assert "under 32 characters" in problem
    assert not [*missing_for_sign_in(load("", **variables))]


def test_a_clients_name_follows_the_same_rule_but_may_be_longer(load):
    client = '[clients.{}]\ntoken = "made-up-token-of-some-length"\nchannel = "C0OPS"'.format
    assert [*load(client("c" * 40)).clients] == ["c" * 40]
    for name in ("c" * 41, "c__i"):
        with pytest.raises(ConfigError, match="cannot name a client"):
            load(client(name))


def test_a_variable_takes_the_place_of_the_public_url(tmp_path):
    (config := tmp_path / "sayso.toml").write_text('public_url = "https://sayso.example"')
    usual = load_settings(config, {"SAYSO_PUBLIC_URL": ""})
    staging = load_settings(config, {"SAYSO_PUBLIC_URL": "https://staging.example/"})
    assert (usual.public_url, staging.public_url) == (
        "https://sayso.example",
        "https://staging.example",
    )
    with pytest.raises(ConfigError, match="SAYSO_PUBLIC_URL"):
        load_settings(config, {"SAYSO_PUBLIC_URL": "staging.example"})
