"""One address in front of the replicas. Like a real one, it is slow to notice a frozen replica."""

import asyncio
import random
from contextlib import asynccontextmanager, closing, suppress


@asynccontextmanager
async def balancer(ports):
    """Yields its URL. Each connection goes to one of `ports()`, or else is dropped."""

    async def pass_on(reader, writer):
        with closing(writer), suppress(OSError, IndexError, asyncio.CancelledError):
            answers, requests = await asyncio.open_connection("127.0.0.1", random.choice(ports()))
            await asyncio.gather(_pipe(reader, requests), _pipe(answers, writer))

    with closing(await asyncio.start_server(pass_on, "127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def _pipe(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
