"""`sayso run` as a child process."""

import codecs
import sys
from collections.abc import Mapping
from pathlib import Path

from .tether import tethered_python

_KEPT_CHARACTERS = 4000


async def run_bot(config: Path, port: int, environ: Mapping[str, str]) -> str:
    """Pass the bot's log on until it ends, and return why it did. Cancel this to end it."""
    command = ("-m", "sayso_handlers", "run", "--config", str(config), "--port", str(port))
    decoder, last_words = codecs.getincrementaldecoder("utf-8")("replace"), ""
    environ = {**environ, "SAYSO_LOG_FORMAT": "text"}
    async with tethered_python(*command, environ=environ) as bot:
        while bot.stdout and (chunk := await bot.stdout.read(65536)):
            text = decoder.decode(chunk)
            print(text, end="", file=sys.stderr, flush=True)
            last_words = (last_words + text)[-_KEPT_CHARACTERS:]
        return _explain(await bot.wait(), last_words)


def _explain(status: int, last_words: str) -> str:
    _, failed, message = f"\n{last_words}".rpartition("\nsayso: ")
    if failed:
        return message.strip()
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    return "\n".join([f"The bot {ending}.", *last_words.splitlines()[-12:]])
