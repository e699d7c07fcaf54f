"""What a repository's ignore rules name. Git says so from inside the sandbox, since the copy's
git config can name programs to run."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sayso_tools.builtin.shell.gauges import over
from sayso_tools.builtin.shell.sandbox import Sandbox
from sayso_tools.builtin.shell.trees import folders_above
from sayso_tools.contract import MAX_RESULT_BYTES, ToolError

# A folder that is no repository still has its .gitignore files read. Without git, all is shown.
_ASK_GIT = """
exec 2>/dev/null
if ! test -e .git || ! git rev-parse --git-dir >/dev/null; then
    git init --quiet /tmp/empty && export GIT_DIR=/tmp/empty/.git GIT_WORK_TREE=.
fi
git -c core.fsmonitor=false check-ignore -z --stdin
"""


def ignored_among(
    paths: Collection[str], tree: Path, repositories: Collection[str], sandbox: Sandbox
) -> set[str]:
    """The paths need not exist any more. A file that git tracks is never ignored."""
    asked: dict[str, dict[bytes, str]] = defaultdict(dict)
    for path in paths:
        above = [*folders_above(path)]
        if not any((tree / folder).is_symlink() for folder in above):  # Git would give up.
            top = next((folder for folder in above if folder in repositories), "")
            name = f"./{path.removeprefix(top).lstrip('/')}"
            asked[top][os.fsencode(name)] = path
    config = sandbox.config.model_copy(update={"max_output": MAX_RESULT_BYTES})
    found: set[str] = set()
    for top, names in asked.items():
        command = f"cd {shlex.quote(f'./{top}')} || exit\n{_ASK_GIT}"
        given = b"".join(name + b"\0" for name in names)
        end = replace(sandbox, config=config).run(command, tree, may_write=False, given=given)
        if end.limit:
            raise ToolError(f"Git could not say which files to ignore. {over(config, end.limit)}")
        found |= {names[name] for name in end.output.split(b"\0") if name in names}
    return found
