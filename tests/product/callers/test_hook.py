"""`sayso hook claude-code`, as a real process that asks a real Sayso."""

import asyncio
import json

import pytest

from sayso_handlers.standins.slack import text_of
from tests.support.caller import (
    CANNOT_PRINT,
    Ended,
    approve,
    cards,
    deny,
    ended,
    raised,
)
from tests.support.team import ANA, CY, OPS

HOOK = ("hook", "claude-code")


def event(command, **changes):
    """Written from Claude Code's documentation, and not recorded: Claude Code was not run."""
    payload = {
        "session_id": "abc123",
        "transcript_path": "/home/ana/.claude/projects/shop/abc123.jsonl",
        "cwd": "/home/ana/shop",
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command, "timeout": 120000},
        "tool_use_id": "toolu_01ABC",
    }
    return json.dumps(payload | changes).encode()


def decision(result, expected):
    assert result.status == 0, result.err
    output = json.loads(result.out)["hookSpecificOutput"]
    assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", expected)
    return output


async def test_a_push_needs_a_lead_and_other_commands_do_not(team, caller):
    assert "updatedInput" not in decision(await caller.run(*HOOK, stdin=event("ls")), "allow")
    await team.idle()
    assert not team.slack.channels[OPS].messages

    hook = await caller.start(*HOOK, stdin=event("git push origin main"))
    thread, card = await raised(team)
    assert "git push origin main" in text_of(card) and "/home/ana/shop" in text_of(card)
    await thread.click(card, "Approve", user=ANA)
    await team.idle()
    assert len(cards(team)) == 1  # Ana is no lead.
    await approve(team, CY)
    assert CY in decision(await ended(hook), "allow")["permissionDecisionReason"]


async def test_the_hook_passes_on_an_edit(team, caller):
    hook = await caller.start(*HOOK, stdin=event("git push --force"))
    thread, card = await raised(team)
    await thread.edit(card, {"command": "git push"}, user=CY)
    output = decision(await ended(hook), "allow")
    assert output["updatedInput"] == {"command": "git push", "timeout": 120000}
    assert output["additionalContext"].endswith('{"command": "git push"}')


async def test_the_hook_passes_on_a_denials_reason(team, caller):
    hook = await caller.start(*HOOK, stdin=event("git push"))
    await deny(team, "Open a pull request", user=CY)
    assert "Open a pull request" in decision(await ended(hook), "deny")["permissionDecisionReason"]


async def test_an_unnamed_tool_gets_no_decision_and_one_that_is_off_is_denied(team, caller):
    assert await caller.run(*HOOK, stdin=event("", tool_name="Read")) == (0, "", "")
    decision(await caller.run(*HOOK, stdin=event("", tool_name="drop")), "deny")
    decision(await caller.run(*HOOK, stdin=event("ls"), SAYSO_TOKEN="somebody-elses-token"), "deny")


@pytest.mark.parametrize("cause", ["timeout", "SIGTERM"])
async def test_a_hook_that_is_cut_short_denies_and_cancels_the_card(team, caller, cause):
    options = ["--timeout", "4s"] if cause == "timeout" else []
    hook = await caller.start(*HOOK, *options, stdin=event("git push"))
    thread, card = await raised(team)
    if cause == "SIGTERM":
        hook.terminate()
    assert cause in decision(await ended(hook), "deny")["permissionDecisionReason"]
    assert "cancel" in (await thread.settled(card)).lower()


@pytest.mark.parametrize(
    ("options", "given", "words"),
    [
        ([], {"stdin": event("ls")}, "unreachable"),
        ([], {"stdin": event("ls"), "SAYSO_URL": ""}, "SAYSO_URL"),
        ([], {"stdin": event("ls"), "SAYSO_TOKEN": ""}, "SAYSO_TOKEN"),
        ([], {"stdin": b"\xff{"}, "PreToolUse"),
        ([], {"stdin": event("ls", tool_input="ls")}, "PreToolUse"),
        ([], {"stdin": event("ls", hook_event_name="PostToolUse")}, "PreToolUse"),
        (["--timeout", "soon"], {"stdin": event("ls")}, "--timeout"),
    ],
    ids=["dead-server", "no-url", "no-token", "not-json", "bad-input", "other-event", "bad-option"],
)
async def test_the_hook_fails_closed(caller, options, given, words):
    output = decision(await caller.run(*HOOK, *options, **given), "deny")
    assert words in output["permissionDecisionReason"]


@CANNOT_PRINT
async def test_a_hook_that_cannot_print_blocks_the_call_by_its_status(caller, redirect):
    result = await caller.run("-c", f"sayso hook claude-code {redirect}", program="/bin/sh")
    assert result.status == 2


async def test_the_hook_denies_if_its_input_never_ends(caller):
    hook = await caller.start(*HOOK, "--timeout", "1s", stdin=None)
    async with asyncio.timeout(30):
        out = await hook.stdout.read()
    decision(Ended(await hook.wait(), out.decode(), ""), "deny")
