"""Where the values of a call came from, judged by what its thread had been shown."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any, Literal

_LINK = re.compile(
    r"""
    [a-z]{2,20}://[^\s<>"`]+
    | (?<![\w.+-]) (?:
        www\.[^\s<>"`]+
      | \w[\w.+'-]{0,63} @ [\w-]+ (?:\.[\w-]+)+
      | \d{1,3} (?:\.\d{1,3}){3} (?::\d+)? [/?][^\s<>"`]+
      | (?:[\w-]{1,63}\.){1,127} (?:
            [^\W\d_]{2,24} (?::\d+)? [/?][^\s<>"`]+
          | (?:com|net|org|edu|gov|biz|io|co|ai|xyz|ru|cn|uk|de) (?![\w-]|\.\w)
        )
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SCHEME = re.compile(r"\A(?:https?://|mailto:)", re.IGNORECASE)
_CLOSING = ".,;:!?*_~')]}”\u2019"
# What may stand on either side of a whole value. A dot, a dash, a slash or an @ joins a longer one.
_GAP = (
    r"""[\s"<>()\[\]{}|`“”«»—…、。「」\uff01\uff08\uff09\uff0c\uff1a\uff1f]"""
    r"|(?<!\d)[,;]|[,;](?!\d)"
)
_BEFORE = r"[*_~'\u2018@#$€£¥]*(?:https?://|mailto:)?"
_AFTER = rf"(?:['\u2019]s)?[/.:!?*_~'\u2019]*(?:\Z|{_GAP})"

Source = Literal["message", "edit", "schedule", "tool", "file", "others", "search"]


class Trust(Enum):
    VOUCHES = auto()  # A requester of the call typed or picked it.
    TRUSTED = auto()  # No outsider can have written it, but it names no target.
    UNTRUSTED = auto()


@dataclass(frozen=True)
class Passage:
    """Something that the model has read, or that a person put into the call."""

    text: str
    trust: Trust
    source: Source
    tool: str = ""


def is_exposed(passages: Sequence[Passage]) -> bool:
    return any(passage.trust is Trust.UNTRUSTED for passage in passages)


def guard_against(
    arguments: Mapping[str, Any], targets: Collection[str], passages: Sequence[Passage]
) -> Literal["no_target", "unvouched"] | None:
    """Why a call that could change things, or carry something out, may be an outsider's idea."""
    if not is_exposed(passages):
        return None
    if not any(values_in(arguments.get(target)) for target in targets):
        return "no_target"
    if all(is_vouched(value, passages) for _, value in telling_values(arguments, targets)):
        return None
    return "unvouched"


def origin_of(argument: object, passages: Sequence[Passage]) -> str:
    """For rules. Of a list, "person" takes every value and "result" any."""
    values = values_in(argument)
    others = [value for value in values if not is_vouched(value, passages)]
    if values and not others:
        return "person"
    return "result" if any(source_of(value, passages) for value in others) else "model"


def is_vouched(value: str, passages: Sequence[Passage]) -> bool:
    return bool(source_of(value, [each for each in passages if each.trust is Trust.VOUCHES]))


def source_of(value: str, passages: Sequence[Passage]) -> Passage | None:
    """A requester's words if they hold the whole value, or else the first passage that does."""
    core = _SCHEME.sub("", value).rstrip("/") or value
    if not (candidates := [each for each in passages if core.lower() in each.text.lower()]):
        return None
    # A link's path or query could carry data out in its capitals.
    is_link = _LINK.fullmatch(value)
    host = re.split("[/?#]", core)[0] if is_link else core
    spelt = f"(?i:{re.escape(host)}){re.escape(core.removeprefix(host))}"
    if re.fullmatch(r"\d+(\.\d+)?", core):
        spelt += "0*" if "." in core else r"(?:\.0+)?"
    label = r"(?:[a-zA-Z_]+[:=])?" if is_link else r"(?:[a-zA-Z_]+=)?"  # As in to:… and id=…
    whole = re.compile(f"(?:\\A|{_GAP}){label}{_BEFORE}{spelt}{_AFTER}")

    def holds_it(passage: Passage) -> object:
        if passage.source == "edit":  # To mend one word of a text is not to have typed the others.
            return whole.fullmatch(passage.text)
        if passage.trust is Trust.VOUCHES:
            return whole.search(_without_other_links(passage.text, core))
        # In a table, a comma parts two cells even between digits.
        return whole.search(passage.text) or whole.search(re.sub("[,;]", " ", passage.text))

    holders = filter(holds_it, candidates)
    return min(holders, key=lambda each: each.trust is not Trust.VOUCHES, default=None)


def _without_other_links(text: str, value: str) -> str:
    """Commas and brackets part values, but not inside a link."""

    def keep_if_whole(found: re.Match[str]) -> str:
        link = _SCHEME.sub("", found[0].strip(_CLOSING)).rstrip("/")
        return found[0] if link.lower() in value.lower() else "\0"

    return _LINK.sub(keep_if_whole, text)


def telling_values(
    arguments: Mapping[str, Any], targets: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each target's values, then each link and address in the other arguments, by argument."""
    for name in sorted(arguments, key=lambda name: name not in targets):
        values = values_in(arguments[name])
        found = values if name in targets else [link for v in values for link in links_in(v)]
        yield from ((name, value) for value in dict.fromkeys(found))


def links_in(text: str) -> list[str]:
    return [found[0].rstrip(_CLOSING) for found in _LINK.finditer(text)]


def values_in(argument: object) -> list[str]:
    """As people would type them. A key counts if it is a link or an address."""
    match argument:
        case dict():
            keys = [link for key in argument for link in links_in(key)]
            return [*keys, *values_in([*argument.values()])]
        case list():
            return [value for item in argument for value in values_in(item)]
        case float() | Decimal():
            return [f"{Decimal(str(argument)).normalize():f}"]
    text = "" if argument is None else str(argument).strip()
    return [text] if text else []
