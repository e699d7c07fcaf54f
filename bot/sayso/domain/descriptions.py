"""A call in people's words. One line serves its card, reminders, receipt and App Home."""

import json
import re
from collections.abc import Iterable, Mapping

from sayso.domain.arguments import texts_in
from sayso_tools.contract import Arguments, Schema, Tool
from sayso_tools.support.words import in_words

_LINE_WIDTH = 120
_VALUE_WIDTH = 48
_MOST_PEOPLE = 20
_PERSON = re.compile(r"\b[UW](?=[A-Z]*\d)[A-Z\d]{3,20}\b")


def title_of(tool: Tool) -> str:
    return tool.title or in_words(tool.name)


def labels_of(tool: Tool, arguments: Iterable[str]) -> dict[str, str]:
    """The schema's titles, or else the names in words. No two arguments look alike."""
    labels = {
        name: str(_schema_of(tool, name).get("title") or in_words(name)) for name in arguments
    }
    taken = [label.casefold() for label in labels.values()]
    return {
        name: label if taken.count(label.casefold()) == 1 else name
        for name, label in labels.items()
    }


def always_text(tool: Tool, arguments: Arguments) -> list[str]:
    """The arguments whose "5" needs no quotes to tell it from 5. A Decimal is one."""

    def is_text(schema: Schema) -> bool:
        branches = [each for each in schema.get("anyOf", [schema]) if isinstance(each, dict)]
        types = [each.get("type") for each in branches if each.get("type") != "null"]
        return types in (["string"], ["number", "string"])  # The second is a Decimal's schema.

    return [name for name in arguments if is_text(_schema_of(tool, name))]


def plain_line(tool: Tool, arguments: Arguments) -> str:
    """For a tool that does not describe itself: "Deploy (service: api, env: production)"."""
    pairs = values_in_brief(tool, arguments)
    return f"{title_of(tool)} ({pairs})" if pairs else title_of(tool)


def values_in_brief(tool: Tool, arguments: Arguments) -> str:
    labels = labels_of(tool, arguments)
    each_pair = [
        f"{_mid_sentence(labels[name])}: {clip(_glance(value), _VALUE_WIDTH)}"
        for name, value in arguments.items()
        if value not in (None, "", [], {})
        and (tool.risk != "read" or value != _schema_of(tool, name).get("default"))
    ]
    if len(pairs := ", ".join(each_pair)) > _LINE_WIDTH:  # Then long texts give way to amounts.
        pairs = ", ".join(sorted(each_pair, key=len))
    return clip(pairs, _LINE_WIDTH)


def people_in(arguments: Arguments) -> list[str]:
    """The values that look like a person's Slack id."""
    texts = (text for value in arguments.values() for text in texts_in(value))
    return [*dict.fromkeys(filter(_PERSON.fullmatch, texts))][:_MOST_PEOPLE]


def with_names(line: str, names: Mapping[str, str]) -> str:
    return _PERSON.sub(lambda found: names.get(found[0], found[0]), line)


def as_code(tool: str, arguments: Arguments) -> str:
    """For a model, such as `deploy(service="api")`."""
    pairs = ", ".join(
        f"{name}={clip(json.dumps(value, ensure_ascii=False), _VALUE_WIDTH)}"
        for name, value in arguments.items()
        if value is not None
    )
    return f"{clip(tool, _LINE_WIDTH)}({clip(pairs, _LINE_WIDTH)})"


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _schema_of(tool: Tool, name: str) -> Schema:
    schema = tool.schema.get("properties", {}).get(name)
    return schema if isinstance(schema, dict) else {}


def _mid_sentence(label: str) -> str:
    return label if label[1:2].isupper() else label[:1].lower() + label[1:]


def _glance(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case str():
            return " ".join(value[: 2 * _VALUE_WIDTH].split())
        case float():
            return repr(value).removesuffix(".0")
        case list() if not any(isinstance(each, list | dict) for each in value):
            return ", ".join(map(_glance, value[:_VALUE_WIDTH]))
    return json.dumps(value, ensure_ascii=False)
