"""A message, an ephemeral or a view as a person sees it."""

from collections.abc import Iterator

from sayso_handlers.standins.values import Json

from . import markdown

_TASK_MARKS = {"pending": "○", "in_progress": "◐", "complete": "✓", "error": "✗"}


def text_of(message: Json) -> str:
    """The visible text, labels included. Mentions and emphasis keep their markup."""
    if message.get("type") == "modal":
        parts = [message["title"], *message["blocks"], message.get("close"), message.get("submit")]
        return _lines([part for part in parts if part])
    if blocks := message.get("blocks"):
        return _lines(blocks)
    return _unescape(message.get("text", ""))


def buttons(message: Json) -> list[str]:
    """The labels of the buttons, and of the options of radios and overflow menus, in order."""
    return [label for label, _ in clickables(message)]


def clickables(message: Json) -> Iterator[tuple[str, Json]]:
    """Each label, with the action that a click on it reports."""
    for block in message.get("blocks") or []:
        for control in controls(block) if dispatches(block) else []:
            action = {
                "type": control["type"],
                "block_id": block.get("block_id"),
                "action_id": control.get("action_id"),
            }
            if control["type"] == "button":
                echoed = {key: control[key] for key in ("text", "value", "style") if key in control}
                yield _shown(control), action | echoed
            elif control["type"] in ("radio_buttons", "overflow"):
                for option in control["options"]:
                    yield _shown(option["text"]), action | {"selected_option": option}


def controls(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    control = block.get("element") or block.get("accessory")
    return [control] if control and control["type"] != "image" else []


def dispatches(block: Json) -> bool:
    """Whether the app hears at once when a control in this block is used."""
    return block["type"] != "input" or bool(block.get("dispatch_action"))


def find_control(surface: Json, block_id: str, action_id: str) -> tuple[Json, Json]:
    """The block, and the control in it."""
    for block in surface.get("blocks") or []:
        for control in controls(block):
            if (block.get("block_id"), control.get("action_id")) == (block_id, action_id):
                return block, control
    raise LookupError(f"There is no control {action_id!r} in a block {block_id!r}")


def options_of(menu: Json) -> list[Json]:
    groups = menu.get("option_groups", [menu])
    return [option for group in groups for option in group.get("options", [])]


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
        case "image":
            return str(node["alt_text"])
        case "input":
            return _lines([node["label"], node["element"], node.get("hint", {})])
        case "plain_text_input" | "number_input" | "datepicker":
            initial = node.get("initial_value") or node.get("initial_date")
            return str(initial or _shown(node.get("placeholder", {})))
        case str(type) if type.endswith("_select"):
            chosen = node.get("initial_options") or [node.get("initial_option", {})]
            return _lines(chosen) or _shown(node.get("placeholder", {}))
        case "raw_text":
            return str(node["text"])
        case "table":
            return "\n".join(" | ".join(map(_shown, row)) for row in node["rows"])
        case "plan":
            return "\n".join([node["title"], _lines(node["tasks"])])
        case "task_card":
            return f"{_TASK_MARKS[node['status']]} {node['title']}"
        case "overflow":
            return ""
    parts = [node.get("text"), node.get("description"), *node.get("fields", [])]
    parts += [*node.get("elements", []), *node.get("options", []), node.get("accessory")]
    return mention_markup(node) or _lines([part for part in parts if part])


def _lines(nodes: list[Json]) -> str:
    return "\n".join(filter(None, map(_shown, nodes)))


def _unescape(mrkdwn: str) -> str:
    return mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
