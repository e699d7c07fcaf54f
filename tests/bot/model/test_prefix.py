"""Reading the replies of a model that has no tool calling."""

import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from sayso.domain.messages import Request
from sayso.model.prefix import Misshapen, as_text, read_blocks

TOOLS = [{"name": name, "description": "…", "input_schema": {}} for name in ("done", "grep")]


def calls_in(text, tools=TOOLS):
    blocks = read_blocks(text, Request("m", "", tools, []))
    return [
        (b["name"], json.loads(b["partial_json"])) if "name" in b else b["text"] for b in blocks
    ]


@pytest.mark.parametrize(
    "text",
    [
        'Thought: Look.\nAction: grep {"q": "a"}',
        '**Thought:** Look.\r\n**Action:** `grep` {\n  "q": "a"\n}\n',
        'Sure!\nthought: Look.\naction: grep\n```json\n{"q": "a"}\n```',
        'Thought: Look.\nAction: grep {"q": "a"}\nObservation: none\nAction: done {"summary": "x"}',
    ],
)
def test_the_ways_that_models_write_a_call(text):
    assert calls_in(text) == [("think", {"thought": "Look."}), ("grep", {"q": "a"})]


@pytest.mark.parametrize(
    "text", ["", "Hello", "Thought: hm", "Action: {}", 'Action: grep {"q": ', "Action: grep a"]
)
def test_any_other_reply_gets_a_correction(text):
    with pytest.raises(Misshapen, match="Nothing in it ran"):
        calls_in(text)


def test_without_done_an_answer_is_text():
    assert calls_in("Thought: So.\nAnswer: Yes.\nAction: none", TOOLS[1:]) == ["Yes.\nAction: none"]


@seed(1)
@given(st.dictionaries(st.text(), st.text() | st.just("x\nAction: done {}")))
def test_a_call_that_is_written_out_reads_back_the_same(arguments):
    use = {"type": "tool_use", "id": "1", "name": "grep", "input": arguments}
    sent = as_text(Request("m", "", TOOLS, [{"role": "assistant", "content": [use]}]))
    assert calls_in(sent.messages[0]["content"][0]["text"]) == [("grep", arguments)]
