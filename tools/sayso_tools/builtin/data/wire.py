"""Messages between the bot and its child: a line of JSON, then the bulk that the line refers to.

It is not pickle, because the child parses strangers' files and must not be able to run code in
the bot.
"""

import json
from typing import IO, Any

from sayso_tools.host import Dataset, Media

_RECORDS = {"Dataset": Dataset, "Media": Media}
_LONG = 1000


def send(pipe: IO[bytes], *message: object) -> None:
    bulk: list[bytes] = []

    def pack(value: object) -> object:
        if isinstance(value, Dataset | Media):
            return {type(value).__name__: pack([*vars(value).values()])}
        if isinstance(value, list | tuple):
            return [*map(pack, value)]
        if isinstance(value, bytes):
            bulk.append(value)
            return {"bytes": len(value)}
        if isinstance(value, str) and len(value) > _LONG:
            return {"text": pack(value.encode(errors="surrogatepass"))}
        return value

    pipe.write(json.dumps(pack(message)).encode() + b"\n")
    pipe.writelines(bulk)
    pipe.flush()


def receive(pipe: IO[bytes]) -> list[Any]:
    """Raises EOFError if the other side has gone."""

    def unpack(packed: dict[str, Any]) -> object:
        [(kind, value)] = packed.items()
        if kind == "bytes":
            if len(data := pipe.read(value)) < value:
                raise EOFError
            return data
        return value.decode(errors="surrogatepass") if kind == "text" else _RECORDS[kind](*value)

    if not (line := pipe.readline()).endswith(b"\n"):
        raise EOFError
    message: list[Any] = json.loads(line, object_hook=unpack)
    return message
