"""Reading the config again: what a running process can take from it, and what needs a restart."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sayso.redaction import Redactor
from sayso.settings.errors import key_path
from sayso.settings.model import Settings
from sayso.settings.schema import ConfigFile
from sayso_tools.contract import REDACTED
from sayso_tools.support.config import Table

_POLICY = {"admins", "agent", "prices", "totals", "ceiling", "defaults", "dms", "channels"}
"""Any other key needs a restart, apart from some under [tools] and [limits]."""
_POLICY_OF_TOOLS = ("override", "workspace")
_FIXED_LIMITS = ("concurrent_runs", "lease", "drain", "argument_bytes", "argument_depth")
_DEEPEST_KEY = 3


def with_policy_of(written: Settings, started: Settings) -> Settings:
    """The settings that a process started with, under the policy that is now in the file."""
    tools = {key: getattr(written.tools, key) for key in _POLICY_OF_TOOLS}
    limits = {key: getattr(started.limits, key) for key in _FIXED_LIMITS}
    mixed = started.model_copy(
        update={
            **{key: getattr(written, key) for key in _POLICY},
            "tools": started.tools.model_copy(update=tools),
            "limits": written.limits.model_copy(update=limits),
        }
    )
    # While a restart is pending, neither file describes the process alone.
    digest = f"{written.digest}+{started.digest}" if differences(mixed, written) else written.digest
    return mixed.model_copy(update={"digest": digest})


def check_mixture(mixed: Settings, written: Settings, started: Settings) -> None:
    """Refuse policy that is only sound together with what has to wait for a restart."""
    unknown = Redactor({*written.secret_values} - {*mixed.secret_values})
    for key in sorted(_POLICY):
        if any(
            unknown.text(text).count(REDACTED) > text.count(REDACTED)
            for text in _texts(getattr(mixed, key))
        ):
            raise mixed.error(key, "it holds a new secret, which only a restart would keep hidden.")
    if mixed.provider != written.provider and _needs(mixed) - _needs(started):
        raise mixed.error("provider", "it has changed along with what is asked of it.")


def differences(old: Settings, new: Settings) -> list[str]:
    """The keys whose values differ."""
    return [
        key_path(*path)
        for key in ConfigFile.model_fields
        for path in _differing(getattr(old, key), getattr(new, key), (key,))
    ]


def read_code(paths: list[Path]) -> dict[Path, bytes]:
    """To tell later whether the tools' files have changed."""
    contents = {}
    for path in paths:
        for file in sorted(path.glob("*.py")) if path.is_dir() else [path]:
            with suppress(OSError):
                contents[file] = file.read_bytes()
    return contents


def _needs(settings: Settings) -> set[str | None]:
    """What a provider has to offer."""
    needs: set[str | None] = set()
    for here in map(settings.channel, settings.places):
        needs |= {here.conduct.model, here.conduct.fallback_model, here.conduct.review_model}
        needs.add("web_search" if here.web_search else None)
    return needs


def _differing(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(old, Table | Mapping) and isinstance(new, Table | Mapping):
        before, after = dict(old), dict(new)
        for key in before | after:
            for found in _differing(before.get(key), after.get(key), (*path, key)):
                yield found[:_DEEPEST_KEY]
                if len(path) >= _DEEPEST_KEY:
                    return
    elif old != new:
        yield path


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Table | Mapping | tuple | list):
        for item in value if isinstance(value, tuple | list) else dict(value).values():
            yield from _texts(item)
