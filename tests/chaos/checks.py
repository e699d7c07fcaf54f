"""The verdict, from Slack, the tools' journal, the model server, the logs and `sayso audit`."""

import json
import re
import signal
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.leaks import leaks
from tests.support.process import eventually

_MOST_SHOWN = 30

_UNSENT = "SELECT id FROM outbox WHERE lane IS NOT NULL"  # Second looks are among these.


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    """Of a process, the database, the pooler or the whole Web API. Lesser ones are in `counts`."""
    counts: Counter = field(default_factory=Counter)
    violations: list[tuple[str, str]] = field(default_factory=list)

    @property
    def broken(self):
        return Counter(promise for promise, _ in self.violations)

    def __add__(self, other):
        return Report(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def __str__(self):
        rows = [*sorted(self.counts.items()), *sorted(self.faults.items())]
        rows += [("faults in all", self.faults.total()), ("violations", len(self.violations))]
        lines = [f"{number:>7}  {name}" for name, number in rows]
        return "\n".join(lines + [": ".join(each) for each in self.violations[:_MOST_SHOWN]])


async def come_to_rest(fleet, patience):
    """Whether it did. The database only says when to look, and is no witness."""
    try:
        await fleet.slack.acked(patience)
        await eventually(lambda: not (fleet.query(_UNSENT) or fleet.busy_lanes()), patience)
    except TimeoutError:
        return False
    return True


async def judge(fleet, jobs, patience):
    violations = [] if await come_to_rest(fleet, patience) else [("stuck", "work is left over")]
    fleet.journal.read_on()
    for job in jobs:
        found = [*job.violations()]
        violations += [(kind, f"{job.name} ({type(job).__name__}) {what}") for kind, what in found]
        if found and len(violations) <= _MOST_SHOWN:
            _keep_evidence(fleet, job)
    violations += [("invalid model request", why) for why in fleet.model.rejected]
    violations += [("invalid Slack call", str(each)) for each in fleet.slack.violations]
    violations += _of_replicas(fleet)
    counts, secrets = fleet.counts + _counts_of(fleet, jobs), await _secrets_of(fleet, jobs)
    counts["secrets looked for"] = len(secrets)
    code, audit = await fleet.command("audit", "list", "--json")
    assert code == 0, audit
    violations += [("private text shown", where) for where in leaks(fleet, secrets, audit)]
    code, output = await fleet.command("audit", "verify")
    if code == 0:
        counts["audit entries"] = int(re.search(r"Entries: (\d+)", output)[1])
    else:
        violations.append(("audit chain broken", output))
    return Report(fleet.faults, counts, violations)


def _counts_of(fleet, jobs):
    counts = Counter({"threads": len(jobs), "model requests": len(fleet.model.requests)})
    for job in jobs:
        counts[f"threads: {type(job).__name__}"] += 1
        counts["effects"] += len(job.effects)
        counts["posts"] += len(job.posts)
        counts["threads with an unknown outcome"] += bool(job.doubts)
        counts["late reports"] += len(job.saying("A late report"))
    return counts


async def _secrets_of(fleet, jobs):
    secrets = {secret: owner for job in jobs for secret, owner in job.secrets.items()}
    if fleet.accounts:
        issued = await fleet.accounts.control("seen")
        secrets |= dict.fromkeys(issued["access"] + issued["refresh"])
    return secrets


def _keep_evidence(fleet, job):
    its = {job.ts, *(post["ts"] for post in job.posts)}
    calls = [call for call in fleet.slack.calls if its & {*map(str, call.args.values())}]
    asked = [each.messages for each in fleet.model.requests if job.name in each.text]
    thread = fleet.slack.thread(job.channel, job.ts)
    evidence = {"thread": thread, "effects": job.effects, "calls": calls, "model": asked[-1:]}
    (fleet.folder / f"{job.name}.json").write_text(json.dumps(evidence, default=vars))


def _of_replicas(fleet):
    for number, replica in enumerate(fleet.replicas):
        # One that starts during an outage refuses to, and that is in order.
        if replica.port and replica.exit_code() not in (None, -signal.SIGKILL):
            yield "crash", f"replica {number} ended with {replica.exit_code()}"
        # So is the report of an event that an outage kept from being stored, and acked.
        for line in replica.output.splitlines():
            if "Traceback" in line and "StoreError: Cannot use the database" not in line:
                yield "crash", f"replica {number} logged …{line[-300:]}"
