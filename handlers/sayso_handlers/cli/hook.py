"""`sayso hook`."""

import json
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from sayso_handlers.cli.ask import print_answer, timeout_seconds
from sayso_handlers.cli.endings import AskStatus, NoGoAhead

_BLOCKS_THE_CALL = 2  # After any other status, Claude Code goes on.

app = typer.Typer(help="Let a coding agent ask for approval in Slack.", no_args_is_help=True)


@app.command("claude-code")
def claude_code(
    timeout: Annotated[
        str, typer.Option(help="Deny after this long. Keep it under the hook's own timeout.")
    ] = "9m",
) -> None:
    """Be a PreToolUse hook, which denies on any error. Reads SAYSO_URL and SAYSO_TOKEN."""
    try:
        decision = _decide(timeout_seconds(timeout))
    except BaseException as error:  # Claude Code goes on with the call if its hook crashes.
        why = str(error) if isinstance(error, NoGoAhead) else repr(error)
        decision = _decision("deny", f"Sayso did not approve this call. {why}")
    try:
        if decision:
            print_answer({"hookSpecificOutput": decision})
    except NoGoAhead as error:
        typer.echo(f"sayso: {error}", err=True)
        raise typer.Exit(_BLOCKS_THE_CALL) from None


def _decide(seconds: float) -> dict[str, Any] | None:
    from sayso_handlers.cli.asking import asking

    with asking(seconds, say=lambda _: None) as asker:
        tool, arguments, folder = _call(sys.stdin.buffer.read())
        if tool not in asker.actions():
            return None
        reason = f"Claude Code is working in {folder[:500]}" if folder else ""
        go_ahead = asker.ask(tool, arguments, reason, accept_edits=True)
    decision = _decision("allow", str(go_ahead))
    if go_ahead.is_edited:
        edited = json.dumps(_changes(arguments, go_ahead.arguments), ensure_ascii=False)
        decision["updatedInput"] = go_ahead.arguments
        decision["additionalContext"] = f"An approver changed part of this call's input: {edited}"
    return decision


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The rest may be a whole file, which the agent has no need to read again."""
    names = before | after
    return {name: after.get(name) for name in names if after.get(name) != before.get(name)}


def _call(payload: bytes) -> tuple[str, dict[str, Any], str]:
    with suppress(ValueError, RecursionError):
        match event := json.loads(payload):
            case {"hook_event_name": "PreToolUse", "tool_name": str(tool), "tool_input": dict()}:
                return tool, event["tool_input"], str(event.get("cwd") or "")
    raise NoGoAhead(AskStatus.USAGE, "The hook expects a PreToolUse event on its standard input.")


def _decision(verdict: str, reason: str) -> dict[str, Any]:
    return {
        "hookEventName": "PreToolUse",
        "permissionDecision": verdict,
        "permissionDecisionReason": reason,
    }
