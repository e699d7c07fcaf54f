"""What people's edits have made of a call."""

import json

from sayso.domain.arguments import canonical
from sayso.domain.events import EventKind
from sayso.store.tables import Call, Revision
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments

_LOOK_BACK = 20


def revisions_of(thread: ThreadState, call: Call) -> list[Revision]:
    return [thread.get(Revision, (call.id, number)) for number in range(1, call.revision + 1)]


def last_editor(thread: ThreadState, call: Call) -> str | None:
    return next((each.editor for each in revisions_of(thread, call)[::-1] if each.editor), None)


def repeats(thread: ThreadState, call: Call, earlier: Call, edit: Arguments | None = None) -> bool:
    """Whether it is that call again, as it ran or as it was proposed. With `edit`, after that."""
    if call.tool != earlier.tool:
        return False
    arguments = thread.revision(call).arguments if edit is None else edit
    return any(arguments == each.arguments for each in revisions_of(thread, earlier))


def carry_over_edits(thread: ThreadState, call: Call, again: Call) -> None:
    """To a fresh copy of it. The last revision has no editor, so the edit is no signature."""
    edits = [(each.arguments, each.editor) for each in revisions_of(thread, call) if each.editor]
    fingerprint = thread.revision(again).fingerprint
    for arguments, editor in [*edits, (edits[-1][0], None)] if edits else []:
        again.revision += 1
        thread.add(
            Revision(
                call_id=again.id,
                number=again.revision,
                arguments=arguments,
                fingerprint=fingerprint,
                editor=editor,
            )
        )


def account_of_edits(thread: ThreadState, call: Call) -> str:
    """For the model, which knows only what it proposed."""
    if (editor := last_editor(thread, call)) is None:
        return ""
    revisions = revisions_of(thread, call)
    first, last = (json.dumps(revisions[n].arguments, ensure_ascii=False) for n in (0, -1))
    return f"\n[{editor} edited this call. You proposed {first}. It became {last}.]"


def before_edit(thread: ThreadState, call: Call) -> Arguments:
    """The old value of each argument that its latest edit changed."""
    new = next((each for each in revisions_of(thread, call)[::-1] if each.editor), None)
    if new is None:
        return {}
    old = thread.get(Revision, (call.id, new.number - 1)).arguments
    return {
        name: old.get(name)
        for name in old | new.arguments
        if canonical({name: old.get(name)}) != canonical({name: new.arguments.get(name)})
    }


def undone_edit(thread: ThreadState, call: Call) -> tuple[str, list[str]] | None:
    """Who had changed which arguments of this tool in the thread, if the call changes them back."""
    if last_editor(thread, call):
        return None
    arguments = thread.revision(call).arguments
    for edit in reversed(thread.past_events(EventKind.EDITED, _LOOK_BACK)):
        before, after = edit.data["before"], edit.data["after"]
        back = [key for key, old in before.items() if after.get(key) != old == arguments.get(key)]
        if back and edit.actor and edit.tool == call.tool:
            return edit.actor, back
    return None
