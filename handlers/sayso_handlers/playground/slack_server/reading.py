"""A message as a person sees it."""

from collections.abc import Iterator

from . import markdown
from .wire import Json


def text_of(message: Json) -> str:
    """The visible text, labels included. Mentions and emphasis keep their markup."""
    if blocks := message.get("blocks"):
        return _lines(blocks)
    return _unescape(message.get("text", ""))


def buttons(message: Json) -> list[str]:
    """The labels of the buttons and radio options, in order."""
    return [label for label, _ in clickables(message)]


def clickables(message: Json) -> Iterator[tuple[str, Json]]:
    """Each label, with the action that a click on it reports."""
    for block in message.get("blocks") or []:
        for control in controls(block):
            action = {
                "type": control["type"],
                "block_id": block.get("block_id"),
                "action_id": control.get("action_id"),
            }
            if control["type"] == "button":
                echoed = {key: control[key] for key in ("text", "value", "style") if key in control}
                yield _shown(control), action | echoed
            elif control["type"] == "radio_buttons":
                for option in control["options"]:
                    yield _shown(option["text"]), action | {"selected_option": option}


def controls(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    return [block["accessory"]] if "accessory" in block else []


def walk(value: object) -> Iterator[Json]:
    """Every object nested in a JSON value, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from walk(item)


def mention_markup(element: Json) -> str:
    """A rich-text mention written as mrkdwn, or nothing for any other element."""
    match element:
        case {"type": "user", "user_id": id}:
            return f"<@{id}>"
        case {"type": "usergroup", "usergroup_id": id}:
            return f"<!subteam^{id}>"
        case {"type": "channel", "channel_id": id}:
            return f"<#{id}>"
        case {"type": "broadcast", "range": audience}:
            return f"<!{audience}>"
    return ""


def _shown(node: Json) -> str:
    match node.get("type"):
        case "plain_text" | "text":
            return str(node["text"])
        case "mrkdwn":
            return _unescape(node["text"])
        case "markdown":
            return markdown.decode_entities(node["text"])
        case "link":
            return str(node.get("text", node["url"]))
        case "emoji":
            return f":{node['name']}:"
        case "date":
            return str(node.get("fallback", node["format"]))
        case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
            return "".join(map(_shown, node["elements"]))
        case "static_select":
            return _lines([node.get("initial_option") or node.get("placeholder", {})])
    parts = [node.get("text"), node.get("description"), *node.get("fields", [])]
    parts += [*node.get("elements", []), *node.get("options", []), node.get("accessory")]
    return mention_markup(node) or _lines([part for part in parts if part])


def _lines(nodes: list[Json]) -> str:
    return "\n".join(filter(None, map(_shown, nodes)))


def _unescape(mrkdwn: str) -> str:
    return mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
