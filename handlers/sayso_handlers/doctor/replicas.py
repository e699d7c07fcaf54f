"""Whether the processes that are serving have this config in force."""

from sayso.facade.conversations import open_front_door
from sayso.facade.replicas import Replicas, who_has_what
from sayso.settings import Settings
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.transport import is_served


async def check_replicas(settings: Settings) -> list[Finding]:
    """Nothing if none is running."""
    async with open_front_door(settings) as door:
        running = await Replicas(door).running()
    if not running or (settings.env.database_file and not await is_served(settings)):
        return []
    digests, found = {replica.digest for replica in running}, who_has_what(running)
    if digests == {settings.digest}:
        return [Finding("ok", "running", f"This config is in force: {found}")]
    problem = "The replicas' configs differ" if len(digests) > 1 else "Another config is in force"
    advice = "`/sayso reload` applies each one's file, and says what needs a restart."
    return [Finding("warn", "running", f"{problem}: {found}. This is {settings.digest}. {advice}")]
