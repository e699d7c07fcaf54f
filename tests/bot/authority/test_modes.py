import pytest

from sayso.authority.modes import Gate, find_mode, gate
from sayso.settings import Mode


@pytest.mark.parametrize(
    ("channel", "defaults", "mode"),
    [
        ({}, {}, "off"),
        ({}, {"read_*": "allow"}, "off"),
        ({}, {"git_*": "auto"}, "auto"),
        ({"*": "ask"}, {"git_reset": "allow"}, "ask"),
        ({"git_reset": "allow", "git_reset*": "off"}, {}, "allow"),
        ({"git_*": "ask", "git_re*": "allow"}, {}, "allow"),
        ({"git_r*": "allow", "*reset": "ask"}, {}, "ask"),
        ({"*": "allow"}, {"git_reset": "off"}, "off"),
        ({"git_reset": "ask"}, {"git_reset": "off"}, "ask"),
        ({"*": "auto"}, {"git_*": "off"}, "auto"),
    ],
)
def test_the_most_specific_entry_gives_the_mode(channel, defaults, mode):
    tables = [
        (source, {entry: Mode(value) for entry, value in table.items()})
        for source, table in [("channel", channel), ("defaults", defaults)]
    ]
    assert find_mode(tables, "git_reset").mode == mode


@pytest.mark.parametrize(
    ("channel", "defaults", "mode"),
    [
        ({"*": "allow"}, {"past_*": "auto"}, "off"),
        ({"past_actions": "auto"}, {"*": "off"}, "auto"),
        ({"*": "off"}, {"past_actions": "auto"}, "off"),
        ({"*": "ask"}, {"past_actions": "auto"}, "ask"),
    ],
)
def test_no_pattern_turns_on_a_tool_that_is_on_by_name_only(channel, defaults, mode):
    tables = [("", {k: Mode(v) for k, v in table.items()}) for table in (channel, defaults)]
    assert find_mode(tables, "past_actions", by_name_only=True).mode == mode


@pytest.mark.parametrize(
    ("mode", "read", "write", "write_after_unknown"),
    [
        (Mode.OFF, Gate.REFUSE, Gate.REFUSE, Gate.REFUSE),
        (Mode.ASK, Gate.ASK, Gate.ASK, Gate.ASK),
        (Mode.AUTO, Gate.RUN, Gate.ASK, Gate.ASK),
        (Mode.ALLOW, Gate.RUN, Gate.RUN, Gate.ASK),
    ],
)
def test_the_mode_and_the_risk_decide_who_is_asked(mode, read, write, write_after_unknown):
    assert gate(mode, "read", must_ask=False) is read
    for risk in ("write", "destructive"):
        assert gate(mode, risk, must_ask=False) is write
        assert gate(mode, risk, must_ask=True) is write_after_unknown
