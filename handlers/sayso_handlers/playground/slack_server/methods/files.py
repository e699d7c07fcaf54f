"""Looking up the files that people shared."""

from ..wire import Json, Refusal, required
from .invocation import Invocation


def info(call: Invocation) -> Json:
    file = call.workspace.files.stored.get(required(call.args, "file"))
    if not file or file.channel not in (c.id for c in call.workspace.visible_channels()):
        raise Refusal("file_not_found")
    return {"file": file.info}
