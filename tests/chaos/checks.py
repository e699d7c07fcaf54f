"""The promises, judged from Slack, the effects file, the model server and `sayso audit verify`."""

import json
import re
import signal
from collections import Counter, defaultdict
from dataclasses import dataclass

from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import OUTCOME_BUTTONS, live_buttons


@dataclass
class Report:
    counts: Counter
    violations: list[tuple[str, str]]

    @property
    def broken(self):
        return {promise for promise, _ in self.violations}

    def __str__(self):
        lines = [f"{number:>7}  {name}" for name, number in sorted(self.counts.items())]
        lines.append(f"{len(self.violations):>7}  violations")
        return "\n".join([*lines, *(f"{kind}: {what}" for kind, what in self.violations[:30])])


async def come_to_rest(fleet, patience):
    """Whether it did. The database only says when to look, and is no witness."""
    try:
        await fleet.slack.acked(patience)
        await eventually(lambda: not fleet.busy_lanes(), patience)
    except TimeoutError:
        return False
    return True


async def judge(fleet, jobs, patience):
    violations = [] if await come_to_rest(fleet, patience) else [("stuck", "work is left over")]
    effects, counts = defaultdict(list), fleet.counts.copy()
    for effect in fleet.effects():
        effects[effect["job"]].append(effect)
    for job in jobs:
        found = [*_of_inputs(job), *_of_effects(job, effects[job.name]), *_of_posts(job)]
        violations += [(kind, f"{job.name} ({job.wish}) {what}") for kind, what in found]
        if found:
            _keep_evidence(fleet, job)
        counts["approvals"] += bool(job.approvals)
        counts["unknown outcomes"] += len(_doubts(job))
        counts["late reports"] += len(job.thread.saying("A late report"))
        counts["posts"] += len(job.thread.posts)
    counts["threads"], counts["effects"] = len(jobs), len(fleet.effects())
    counts["model requests"] = len(fleet.model.requests)
    counts["twins and progress deleted"] = sum(
        call.method == "chat.delete" and not call.error for call in fleet.slack.calls
    )
    violations += [("invalid model request", why) for why in fleet.model.rejected]
    violations += [("invalid Slack call", str(each)) for each in fleet.slack.violations]
    violations += _of_replicas(fleet)
    code, output = await fleet.command("audit", "verify")
    if code == 0:
        counts["audit entries"] = int(re.search(r"Entries: (\d+)", output)[1])
    else:
        violations.append(("audit chain broken", output))
    return Report(counts, violations)


def _keep_evidence(fleet, job):
    ts = job.thread.ts
    calls = [call for call in fleet.slack.calls if ts in call.args.values()]
    asked = [each.messages for each in fleet.model.requests if f"{job.name}-x" in each.text]
    evidence = [fleet.slack.thread(job.thread.channel, ts), calls, asked[-1:]]
    (fleet.folder / f"{job.name}.json").write_text(json.dumps(evidence, default=vars))


def _of_inputs(job):
    answers = [text_of(post) for post in job.thread.saying(f"Finished {job.name},")]
    if not answers:
        yield "stuck", "has no answer"
    for marker in job.said if answers else []:
        if (times := re.search(r"heard [^.]*", answers[-1])[0].count(marker)) != 1:
            yield "input repeated" if times else "input lost", f"heard {marker} {times} times"
    if len(answers) > len(job.said):
        yield "message left twice", f"has {len(answers)} answers"


def _of_effects(job, effects):
    if len(effects) > 1:
        yield "action repeated", f"ran {len(effects)} times"
    for effect in effects:
        cards = [card for at, card in job.approvals if at < effect["at"]]
        if effect["tool"] == "deploy" and not cards:
            yield "no approval", "ran"
        elif effect["tool"] == "deploy" and not any(effect["detail"] in card for card in cards):
            yield "other arguments", f"ran with {effect['detail']}, which no approved card showed"
        if effect["tool"] != job.tool or not effect["detail"].startswith(job.colour):
            yield "other arguments", f"ran {effect['tool']} with {effect['detail']}"
    if job.tool and job.answer:
        outcome = re.search(r"outcome (\w+)", job.answer)[1]
        if (outcome == "denied") != (job.wish == "deny"):
            yield "input lost", f"ended as {outcome}"
        if outcome == "succeeded" and not effects:
            yield "false report", "succeeded without an effect"
        if outcome == "unknown" and not _doubts(job):
            yield "false report", "told nobody of an unknown outcome"


def _of_posts(job):
    thread = job.thread
    marks = Counter(post["metadata"]["event_payload"]["mark"] for post in thread.posts)
    for mark in marks - Counter(set(marks)):
        yield "message left twice", f"shows {mark} {marks[mark]} times"
    offered = {label for post in thread.posts for label in live_buttons(post)}
    if left := offered - OUTCOME_BUTTONS:  # Nobody here checks an unknown outcome.
        yield "stuck", f"still offers {left}"
    status = job.slack.statuses.get((thread.channel, thread.ts))
    if status not in ("active", None):  # None: every status was shed.
        yield "stuck", f"has the status {status}"


def _of_replicas(fleet):
    for number, replica in enumerate(fleet.replicas):
        # One that starts during an outage refuses to, and that is in order.
        if replica.has_started and replica.exit_code() not in (None, -signal.SIGKILL):
            yield "crash", f"replica {number} ended with {replica.exit_code()}"
        # So is the report of an event that an outage kept from being stored, and acked.
        for line in replica.output.splitlines():
            if "Traceback" in line and "StoreError: Cannot use the database" not in line:
                yield "crash", f"replica {number} logged …{line[-200:]}"


def _doubts(job):
    """A late report turns the message into its answer."""
    return job.thread.saying("can't tell whether") + job.thread.saying("The tool said so")
