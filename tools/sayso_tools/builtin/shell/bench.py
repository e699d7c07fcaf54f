"""What all the workspace's tools share: the sandbox, and the way to a thread's copy."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sayso_tools.builtin.files.workspace import Workspace
from sayso_tools.builtin.shell.applying import steady
from sayso_tools.builtin.shell.config import ShellConfig, place_of
from sayso_tools.builtin.shell.copies import ThreadCopy, name_for
from sayso_tools.builtin.shell.locks import to_the_end, turn_at
from sayso_tools.builtin.shell.mounts import Mounts
from sayso_tools.builtin.shell.sandbox import Sandbox
from sayso_tools.contract import ToolContext, ToolError
from sayso_tools.support.calling import in_own_thread

T = TypeVar("T")


@dataclass(frozen=True)
class Workbench:
    config: ShellConfig
    folder: Path
    """That of the config file. No command sees it."""
    private: Sequence[Path] = ()
    """What else of Sayso's no command may see."""

    @property
    def copies(self) -> Path:
        return place_of(self.config.copies, self.folder).resolve()

    def sandbox(self, workspace: Path) -> Sandbox:
        shown = [place_of(each, self.folder) for each in self.config.read_only]
        # Either file may be a link to somewhere else.
        ours = [self.folder, self.folder / ".env", *self.folder.glob("*.toml"), self.copies]
        return Sandbox(self.config, Mounts(shown, [*ours, *self.private, workspace]))

    def copy_for(self, ctx: ToolContext) -> ThreadCopy:
        root = Workspace.of(ctx).root
        return ThreadCopy(root, self.copies / name_for(root) / name_for(ctx._conversation))

    @asynccontextmanager
    async def turn(
        self, ctx: ToolContext, *, makes: bool = False
    ) -> AsyncIterator[ThreadCopy | None]:
        """The thread's copy, all to oneself. None if it has none, unless the caller `makes` it."""
        copy = self.copy_for(ctx)

        def prepare() -> bool:
            if makes:
                copy.make_home()
            return makes or copy.exists()

        with _disk_trouble():
            async with turn_at(copy.home, ctx, prepare) as is_locked:
                if copy.journal.exists():
                    await in_background(lambda: _recover(copy))
                if is_locked:
                    copy.note_use()
                yield copy if is_locked else None


async def in_background(work: Callable[[], T], hurry: Callable[[], None] = lambda: None) -> T:
    return await to_the_end(in_own_thread(work), hurry)


def _recover(copy: ThreadCopy) -> None:
    with steady(copy):
        pass


@contextmanager
def _disk_trouble() -> Iterator[None]:
    """Without the server's own paths."""
    try:
        yield
    except OSError as error:
        raise ToolError(f"The workspace or its copy cannot be used: {error.strerror}.") from None
