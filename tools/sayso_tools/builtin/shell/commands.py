"""One call of `shell`: make the copy if need be, run the command once, and say how it went."""

import os
from contextlib import suppress
from threading import Event

from sayso_tools.builtin.files.atomic import replace_file
from sayso_tools.builtin.files.lines import word_start
from sayso_tools.builtin.shell.applying import steady
from sayso_tools.builtin.shell.copies import ThreadCopy, name_for
from sayso_tools.builtin.shell.gauges import over
from sayso_tools.builtin.shell.sandbox import CommandEnd, Sandbox
from sayso_tools.contract import ToolError

_FRESH = "[This thread now works in a fresh copy of the workspace.]"
_CUT_OFF = (
    "Sayso went down while this command ran, so it may have done part of its work in the copy. "
    "It was not run again. Check before you repeat it."
)


def run_command(copy: ThreadCopy, sandbox: Sandbox, command: str, key: str, stop: Event) -> str:
    # A read is retried after a crash, but a second `echo >> file` would spoil the copy.
    record = copy.home / "commands" / name_for(key)
    if record.exists():
        if result := record.read_bytes().decode():
            return result
        raise ToolError(_CUT_OFF)
    notes = []
    if not copy.exists():
        sandbox.probe()  # Or the file tools would be left in a copy that is of no use.
        _make(copy, sandbox)
        notes.append(_FRESH)
    earlier = copy.open_up()
    replace_file(record, b"")
    end = sandbox.run(command, copy.tree, stop=stop)
    if cleared := _keep_within_limit(copy, sandbox, earlier):
        notes.append(f"[{over(sandbox.config, 'max_disk')} {cleared}]")
    if end.limit is None:
        notes.append(f"[Exit code {end.code}.]")
    elif not (cleared and end.limit == "max_disk"):
        notes.append(f"[Stopped. {over(sandbox.config, end.limit)}]")
    result = "\n".join(filter(None, [_text(end, sandbox.config.max_output), *notes]))
    if not stop.is_set():
        replace_file(record, result.encode())
    return result


def _make(copy: ThreadCopy, sandbox: Sandbox) -> None:
    with steady(copy):
        copy.make(sandbox)


def _keep_within_limit(copy: ThreadCopy, sandbox: Sandbox, earlier: dict[str, int]) -> str:
    """What had to be done, if anything. Otherwise each command could add a little more."""
    with suppress(OSError):  # Such as folders that are too deep to be read.
        sizes = copy.open_up()
        if sum(sizes.values()) <= sandbox.config.max_disk:
            return ""
        for path in sorted(sizes.keys() - earlier.keys(), key=len, reverse=True):
            place = copy.tree / path
            (os.rmdir if place.is_dir() and not place.is_symlink() else os.unlink)(place)
            del sizes[path]
        if sum(sizes.values()) <= sandbox.config.max_disk:
            return "Every file that it created or moved has been removed."
    _make(copy, sandbox)
    return "The copy has been replaced by a fresh one, without the changes that were not applied."


def _text(end: CommandEnd, most: int) -> str:
    text = end.output[:most].decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
    # Half a secret would not be redacted.
    return (text[: word_start(text, len(text))] if end.limit else text).rstrip("\n")
