"""`sayso`, which at each SIGUSR1 prints where its CPU has gone since the last."""

import json
import signal
import time
from collections import Counter
from traceback import walk_stack

from sayso.store.engine.database import Database, Transaction
from sayso_handlers.cli import main

# A sample of the event loop goes to the outermost of these on its stack.
_OWNERS = {
    "anthropic": "Anthropic's SDK, with its HTTP",
    "slack_sdk": "Slack's SDK, with its HTTP",
    "slack_bolt": "Bolt, with the listeners",
    "structlog": "The log",
}
timed, samples, since = Counter(), Counter(), [0]


def time_calls_of(owner, name):
    method = getattr(owner, name)

    def wrapper(*arguments):
        began = time.thread_time()
        try:
            return method(*arguments)
        finally:
            timed[name] += time.thread_time() - began
            timed[f"{name} calls"] += 1

    setattr(owner, name, wrapper)


def sample(_, frame):
    if frame.f_code.co_name == "select":  # It was the other thread that used the CPU.
        return
    modules = [each.f_globals["__name__"] for each, _ in walk_stack(frame)][::-1]
    modules = modules[modules.index("asyncio.events") :] if "asyncio.events" in modules else []
    packages = [module.partition(".")[0] for module in modules]
    is_ours = any(package.startswith("sayso") for package in packages)
    rest = "Sayso, outside transactions" if is_ours else "The event loop and sockets"
    samples[next((_OWNERS[each] for each in packages if each in _OWNERS), rest)] += 1


def report(*_):
    on_loop, since[0] = time.thread_time() - since[0], time.thread_time()
    seconds = {name: on_loop * count / samples.total() for name, count in samples.items()}
    seconds["Commits"] = timed["commit"]
    seconds["Statements, with their values"] = timed["_run"]
    seconds["Sayso, inside transactions"] = timed["_whole"] - timed["commit"] - timed["_run"]
    print(json.dumps([seconds, timed["commit calls"], timed["_run calls"]]), flush=True)
    timed.clear()
    samples.clear()
    signal.setitimer(signal.ITIMER_PROF, 0.003, 0.003)


def flush_then_commit(tx):
    tx.flush()  # So that its statements are not counted twice.
    commit(tx)


for measured in [(Database, "_whole"), (Transaction, "_run"), (Transaction, "commit")]:
    time_calls_of(*measured)
commit, Transaction.commit = Transaction.commit, flush_then_commit
signal.signal(signal.SIGPROF, sample)
signal.signal(signal.SIGUSR1, report)
main()
