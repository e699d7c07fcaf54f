"""The parameters of declared tools, and the mistakes that stop start-up."""

import pytest

from sayso.settings import ConfigError, load_settings, load_tools
from sayso_tools.contract import ToolError

SECRET = "made-up-{sec}ret\n("
URL = 'url = "http://127.0.0.1:1/"\n'
USES_A = URL + 'body = "{a}"\nparameters.a = '


@pytest.fixture
def declare(tmp_path):
    def declare(kind, keys, name="it"):
        head = f'[tools.{kind}.{name}]\ndescription = "It."\nrisk = "read"\n'
        (tmp_path / "sayso.toml").write_text(head + keys)
        return load_tools(load_settings(tmp_path / "sayso.toml", {"SECRET": SECRET}), ())[name]

    return declare


@pytest.mark.parametrize(
    ("parameter", "good", "bad"),
    [
        ("{}", "x", [1, None]),
        ('{ pattern = "a|b+" }', "bb", ["ab", "b\n"]),
        ("{ min_length = 1, max_length = 2 }", "xy", ["", "xyz"]),
        ('{ type = "integer", minimum = 1, maximum = 3 }', 3, [0, 4, 1.5, "x"]),
        ('{ type = "number", minimum = 0.5 }', 0.5, [0.4, "nan"]),
        ('{ type = "boolean" }', False, ["perhaps"]),
        ('{ type = "integer", enum = [1, 2] }', 2, [3]),
        ('{ array = true, enum = ["x"], default = ["x"] }', ["x", "x"], ["x", ["y"]]),
    ],
)
def test_values_are_checked(declare, parameter, good, bad):
    tool = declare("http", USES_A + parameter)
    assert tool.validate({"a": good}) == {"a": good}
    for value in bad:
        with pytest.raises(ToolError, match=r"Invalid arguments\. a"):
            tool.validate({"a": value})


def test_the_model_sees_the_declared_schema(declare):
    keys = """timeout = "5m"
    body = ["{a}", "{b}"]
    parameters.a = { type = "integer", minimum = 1, default = 2, description = "How many." }
    parameters.b = { enum = ["x", "y"] }
    """
    tool = declare("http", URL + keys)
    assert (tool.timeout, tool.schema["required"]) == (300, ["b"])
    assert tool.schema["properties"] == {
        "a": {"type": "integer", "minimum": 1, "default": 2, "description": "How many."},
        "b": {"type": "string", "enum": ["x", "y"]},
    }


HTTP_MISTAKES = [
    ("", "url"),
    ('url = "${SECRET}"', "url"),
    ('url = "http://127.0.0.1:99999/"', "url"),
    ('url = "http://me:word@127.0.0.1/"', "url"),
    ('url = "http://127.0.0.1{a}"\nparameters.a = {}', "url: a parameter cannot choose the host"),
    ('url = "https://{a}.example/"\nparameters.a = {}', "url: a parameter cannot choose the host"),
    ('url = "http://127.0.0.1/{a}"', "url: {a} is not a parameter"),
    ('url = "http://127.0.0.1/{a}"\nparameters.a.optional = true', "url: {a} cannot be left out"),
    (URL + 'method = "FETCH"', "method"),
    (URL + "header = {}", 'header: unknown key. Did you mean "headers"?'),
    (URL + 'headers.A = "${SECRET}"', "headers.A"),
    (URL + 'headers.Host = "{a}"\nparameters.a = {}', "headers.Host"),
    (URL + 'headers.A = "{a}"\nparameters.a.array = true', "headers.A: {a} is an array"),
    (URL + "query.a = [1]", "query.a"),
    (URL + "body.a = nan", "body"),
    (URL + "parameters.a = {}", "parameters.a: nothing uses it"),
    (USES_A + '"string"', "parameters.a"),
    (USES_A + '{ typ = "string" }', 'parameters.a.typ: unknown key. Did you mean "type"?'),
    (USES_A + '{ pattern = "${SECRET}" }', "parameters.a.pattern"),
    (USES_A + "{ minimum = 1 }", "parameters.a.minimum"),
    (USES_A + '{ type = "integer", minimum = 2, maximum = 1 }', "parameters.a.minimum"),
    (USES_A + '{ type = "integer", minimum = 0.5 }', "parameters.a"),
    (USES_A + '{ type = "integer", default = "${SECRET}" }', "parameters.a.default"),
    (USES_A + "{ enum = [1] }", "parameters.a.enum"),
]
COMMAND_MISTAKES = [
    ('command = "ls -l"', "command: expected the program"),
    ('command = ["${SECRET}"]', "command: the program was not found"),
    ('command = ["ls"]\ncwd = "missing"', "cwd"),
    ('command = ["{a}"]\nparameters.a = {}', "command: a parameter cannot choose"),
    ('command = ["ls", "--{a}"]\nparameters.a = {}', "command: {a} could name an option"),
    ('command = ["ls", "-w", "{a}"]\nparameters.a.optional = true', "command: without {a}"),
    ('command = ["sh", "-ec", "echo {a}"]\nparameters.a = {}', "command: a shell would run"),
    ('command = ["ls"]\nenv.PATH = "{a}"\nparameters.a = {}', "env.PATH"),
]


@pytest.mark.parametrize(
    ("kind", "keys", "words"),
    [*(("http", *it) for it in HTTP_MISTAKES), *(("command", *it) for it in COMMAND_MISTAKES)],
)
def test_a_mistake_names_its_key_and_repeats_no_secret(declare, kind, keys, words):
    with pytest.raises(ConfigError) as caught:
        declare(kind, keys)
    assert f"tools.{kind}.it.{words}" in str(caught.value)
    assert "made-up" not in str(caught.value)
    assert "{sec}" not in str(caught.value)


@pytest.mark.parametrize("name", ['"two words"', "fetch_url"])
def test_a_name_must_be_valid_and_free(declare, name):
    with pytest.raises(ConfigError, match=name.strip('"')):
        declare("http", URL, name)
