"""One full run (a question, a card, a write and an answer), again for each commit to die at."""

from tests.chaos.checks import judge
from tests.chaos.fleet import Fleet
from tests.chaos.fuse import FUSE, crash_at_a_commit
from tests.chaos.kinds import Everything
from tests.support.process import eventually

SIDES = ["before", "after"]
_PATIENCE = 60


async def crash_in_turn(folder, side, numbers):
    """Ends early at the first number that is beyond a run's last commit."""
    async with Fleet(folder, size=1, lease=3, sabotage=crash_at_a_commit) as fleet:
        fuse, jobs = folder / FUSE, []
        fleet.model.respond = lambda request: jobs[-1].respond(request)
        for number in numbers:
            await fleet.at_full_strength()
            fuse.with_suffix(".new").write_text(f"{number} {side}")
            fuse.with_suffix(".new").rename(fuse)  # It is never seen half written.
            jobs.append(job := Everything(fleet, number, seed=0, mischief=0))
            await job.play(_PATIENCE)
            await fleet.slack.acked(_PATIENCE)
            await eventually(lambda: not fleet.busy_lanes(), _PATIENCE)
            if fuse.exists():
                fuse.write_text("0 after")
                break
            fleet.faults[f"crashes {side} a commit"] += 1
        return await judge(fleet, jobs, _PATIENCE)
