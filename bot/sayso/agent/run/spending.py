"""Recording what each model request cost, and refusing the next when a budget is spent."""

from dataclasses import asdict

from sayso import telemetry
from sayso.agent.run.alerts import tell_admins
from sayso.authority.budgets import Pot, cost_of, pots_for
from sayso.domain.messages import Failure, Reply, Request
from sayso.domain.money import exact_dollars
from sayso.domain.notices import Alert
from sayso.settings import Settings
from sayso.settings.prices import price_of
from sayso.store.tables import Allowance, Run, Usage
from sayso.store.thread import ThreadState
from sayso.store.usage import spent_from

_WARN_AT = 0.8
_WHOSE = {
    "run_usd": "for one run in {channel}",
    "day_usd": "a day for {channel}",
    "month_usd": "a month for {channel}",
    "user_day_usd": "a day for {people}",
}


def record_usage(
    thread: ThreadState, settings: Settings, purpose: str, request: Request, reply: Reply | Failure
) -> None:
    if reply.before:
        record_usage(thread, settings, purpose, request, reply.before)
    run, model, tokens = thread.run, reply.model or request.model, reply.tokens
    price = price_of(model, settings.prices)
    cost = cost_of(tokens, price) if price else None
    thread.add(
        Usage(
            run_id=run.id,
            channel=thread.channel,
            user=run.starter,
            model=model,
            purpose=purpose,
            cost=cost,
            at=thread.now,
            **asdict(tokens),
        )
    )
    run.tokens += tokens.prompt + tokens.output_tokens
    run.cost += cost or 0
    thread.tx.after_commit.append(lambda: telemetry.spent(model, tokens, cost))
    for pot in _pots(thread, run, settings) if cost else []:
        if _spent(thread, run, pot) >= pot.usd * 1e6 * _WARN_AT:
            _warn_once(thread, pot)


def spent_budget(thread: ThreadState, settings: Settings) -> str | None:
    """A sentence that says which budget is spent, if one is."""
    for pot in spent_pots(thread, thread.run, settings):
        who = "An admin or an approver" if pot.kind == "run_usd" else "An admin"
        what = _WHOSE[pot.kind].format(channel="this channel", people="the requester")
        limit = exact_dollars(pot.usd)
        return f"I have used up the budget of {limit} {what}. {who} can allow as much again."
    return None


def spent_pots(thread: ThreadState, run: Run, settings: Settings) -> list[Pot]:
    def limit(pot: Pot) -> int:
        allowance = thread.tx.get(Allowance, pot.key)
        return round(pot.usd * 1e6) * (1 + (allowance.extra if allowance else 0))

    return [pot for pot in _pots(thread, run, settings) if _spent(thread, run, pot) >= limit(pot)]


def allow_again(thread: ThreadState, run: Run, settings: Settings, by: str) -> None:
    """One more allowance of each budget that is spent. A new run has a new `run_usd` anyway."""
    thread.tx.lock("allowances")  # Two admins, in two threads, must not add two.
    for pot in spent_pots(thread, run, settings):
        if pot.since:
            allowance = _allowance(thread, pot)
            allowance.extra = max(
                allowance.extra + 1, int(_spent(thread, run, pot) / 1e6 / pot.usd)
            )
        thread.record("budget_extended", actor=by, budget=pot.kind, usd=pot.usd)


def _pots(thread: ThreadState, run: Run, settings: Settings) -> list[Pot]:
    budget = settings.channel(thread.channel).conduct.budget
    return pots_for(budget, run.id, thread.channel, run.starter, thread.now)


def _spent(thread: ThreadState, run: Run, pot: Pot) -> int:
    return run.cost if pot.since is None else spent_from(thread.tx, pot)


def _allowance(thread: ThreadState, pot: Pot) -> Allowance:
    thread.tx.lock("allowances")  # There may be no row to lock yet.
    found = thread.tx.get(Allowance, pot.key, fresh=True)
    return found or thread.add(Allowance(key=pot.key))


def _warn_once(thread: ThreadState, pot: Pot) -> None:
    if not (allowance := _allowance(thread, pot)).warned:
        allowance.warned = True
        limit = exact_dollars(pot.usd)
        text = f"I have used {_WARN_AT:.0%} of the budget of {limit} {_WHOSE[pot.kind]}."
        people = [pot.owner] if pot.kind == "user_day_usd" else []
        thread.record("budget_warning", budget=pot.kind, usd=pot.usd)
        alert = Alert(
            text=text, channel=thread.channel, people=people, thread_ts=thread.run.thread_ts
        )
        tell_admins(thread.tx, alert)
