"""Whatever a server offers, the model API accepts what is made of it."""

import re
from contextlib import suppress

from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sayso_tools.contract import ToolError
from sayso_tools.mcp.names import tool_name
from sayso_tools.mcp.schemas import ServerParameters

KEYWORDS = "type properties required items anyOf allOf oneOf not $ref $defs $schema $id pattern"
WORDS = ["object", "string", "a b", "(", "#", "#/properties", "#/anyOf/0", "#/$defs/a b", "#a"]
DIALECTS = [f"http://json-schema.org/draft-0{number}/schema#" for number in (3, 4, 7)]

keys = st.sampled_from([*KEYWORDS.split(), "a b", ""])
values = st.recursive(
    st.sampled_from([*WORDS, *DIALECTS, True, None, 1]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=10,
)


@settings(deadline=None)
@given(st.dictionaries(keys, values, max_size=5))
def test_any_schema(offered):
    parameters = ServerParameters(offered)
    schema = parameters.schema
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert not {"anyOf", "allOf", "oneOf", "$ref", "$schema"} & schema.keys()
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in schema["properties"])
    with suppress(ToolError):
        parameters.problems(dict.fromkeys(schema["properties"], "text"))


@given(st.integers(-(10**12), 10**12), st.integers(1, 99), st.sampled_from([*DIALECTS[1:], ""]))
@example(1999, 1, "")
def test_a_multiple_is_judged_as_it_is_written(cents, step, dialect):
    schema = {"$schema": dialect, "properties": {"price": {"multipleOf": step / 100}}}
    parameters = ServerParameters(schema)
    assert parameters.accepts({"price": cents * step / 100})
    assert parameters.accepts({"price": cents / 100}) == (cents % step == 0)
    assert not parameters.accepts({"price": (cents * 10 + 5) / 1000})


@given(st.sets(st.text("a._é\n", max_size=3) | st.text(min_size=58, max_size=70), max_size=5))
def test_any_names(offered):
    names = {tool_name("git", name) for name in offered}
    assert len(names) == len(offered)
    assert all(re.fullmatch(r"git__[A-Za-z0-9_-]{1,59}", name) for name in names)
