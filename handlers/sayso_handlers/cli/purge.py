"""`sayso purge`."""

import asyncio
import re
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    configured,
    existing_record,
    fail,
    person_id,
)

if TYPE_CHECKING:
    from sayso.facade.retention import Eraser

_LINK = re.compile(r"/archives/(\w+)/p(\d+)(\d{6})(?:.*[?&]thread_ts=([\d.]+))?")
_OUT_OF_REACH = (
    "Not removed: the messages in Slack, backups, channel memory, schedules, spending totals, "
    "people's ids, and whatever tools or the model's provider were given."
)


def purge(
    config: ConfigOption = DEFAULT_CONFIG,
    thread: Annotated[
        str | None, typer.Option(help="A link to it in Slack, its id, or the id of a run in it.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(help="An id. Their threads and connections are purged.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase the words, files and audit entries of a thread, or of a person's threads."""
    from sayso.facade.retention import Eraser

    if (thread is None) == (person is None):
        fail("Give one of --thread and --person.")
    user = None if person is None else person_id(person)

    async def find() -> tuple[list[str], set[str]]:
        async with existing_record(settings) as door:
            eraser = Eraser(door)
            if user:
                return await eraser.threads_of(user), await eraser.connections_of(user)
            return await _named(eraser, thread or ""), set()

    async def erase(thread_ids: list[str]) -> list[str]:
        async with existing_record(settings) as door:
            eraser = Eraser(door)
            outcome = await eraser.purge(thread_ids)
            for name, is_revoked in (
                await eraser.disconnect(user, settings) if user else {}
            ).items():
                doubt = "" if is_revoked else " It did not confirm that their tokens have ended."
                typer.echo(f"Disconnected {name}.{doubt}")
            typer.echo(f"Removed: {_listed(outcome.removed)}.\n{_OUT_OF_REACH}")
            if user and (kept := await eraser.lasting_of(user)):
                typer.echo(f"Kept: {_listed(kept)}.")
            return outcome.problems

    with configured(config) as settings:
        found, connections = asyncio.run(find())
        if not found and not user:
            fail("--thread: no such thread is on record. Give a link, or a whole id.")
        if found and not yes:
            which = "1 thread" if len(found) == 1 else f"{len(found)} threads"
            question = f"Erase everyone's words, files and audit entries in {which}, for good?"
            typer.confirm(question, abort=True)
        elif connections and not yes:
            typer.confirm(f"Disconnect them from {', '.join(sorted(connections))}?", abort=True)
        if problems := asyncio.run(erase(found)):
            fail("\n".join([*problems, "Run this again once that has changed."]))


async def _named(eraser: "Eraser", written: str) -> list[str]:
    if link := _LINK.search(written):
        return await eraser.thread_at(link[1], link[4] or f"{link[2]}.{link[3]}")
    return await eraser.thread_named(written.strip())


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items()) or "nothing"
