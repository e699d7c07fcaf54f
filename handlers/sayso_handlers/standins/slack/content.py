"""What the app may put in a message, however it sends one."""

from sayso_handlers.standins.values import Json

from .blocks import accept_blocks
from .wire import Malformed, optional


def accept_content(args: Json) -> Json:
    """The text and the blocks, each only if it was sent."""
    text, blocks = optional(args, "text"), args.get("blocks")
    if args.get("attachments"):
        raise Malformed("invalid_attachments", "this server does not take attachments from the bot")
    if markdown := optional(args, "markdown_text"):
        if text or blocks:
            raise Malformed("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": markdown}]
    if not isinstance(blocks, list | None):
        raise Malformed("invalid_blocks_format", "blocks must be an array")
    if not (text.strip() or blocks):
        raise Malformed("no_text")
    content: Json = {"text": text} if text else {}
    if blocks:
        content["blocks"] = accept_blocks(blocks)
    return content
