"""Recording what each model request cost, and refusing the next when a budget is spent."""

from dataclasses import asdict

from sayso import telemetry
from sayso.agent.run.alerts import alert_admins
from sayso.authority.budgets import BudgetPeriod, cost_of, periods_for
from sayso.domain.events import EventKind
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
    for period in _periods(thread, run, settings) if cost else []:
        if _spent(thread, run, period) >= period.usd * 1e6 * _WARN_AT:
            _warn_once(thread, period)


def spent_budget(thread: ThreadState, settings: Settings) -> str | None:
    """A sentence that says which budget is spent, if one is."""
    for period in spent_periods(thread, thread.run, settings):
        who = "An admin or an approver" if period.kind == "run_usd" else "An admin"
        what = _WHOSE[period.kind].format(channel="this channel", people="the requester")
        limit = exact_dollars(period.usd)
        return f"I have used up the budget of {limit} {what}. {who} can allow as much again."
    return None


def spent_periods(thread: ThreadState, run: Run, settings: Settings) -> list[BudgetPeriod]:
    def limit(period: BudgetPeriod) -> int:
        allowance = thread.tx.get(Allowance, period.key)
        return round(period.usd * 1e6) * (1 + (allowance.extra if allowance else 0))

    return [
        period
        for period in _periods(thread, run, settings)
        if _spent(thread, run, period) >= limit(period)
    ]


def allow_again(thread: ThreadState, run: Run, settings: Settings, by: str) -> None:
    """One more allowance of each budget that is spent. A new run has a new `run_usd` anyway."""
    thread.tx.lock("allowances")  # Two admins, in two threads, must not add two.
    for period in spent_periods(thread, run, settings):
        if period.since:
            allowance = _allowance(thread, period)
            allowance.extra = max(
                allowance.extra + 1, int(_spent(thread, run, period) / 1e6 / period.usd)
            )
        thread.log_event(EventKind.BUDGET_EXTENDED, actor=by, budget=period.kind, usd=period.usd)


def _periods(thread: ThreadState, run: Run, settings: Settings) -> list[BudgetPeriod]:
    budget = settings.channel(thread.channel).conduct.budget
    return periods_for(budget, run.id, thread.channel, run.starter, thread.now)


def _spent(thread: ThreadState, run: Run, period: BudgetPeriod) -> int:
    return run.cost if period.since is None else spent_from(thread.tx, period)


def _allowance(thread: ThreadState, period: BudgetPeriod) -> Allowance:
    thread.tx.lock("allowances")  # There may be no row to lock yet.
    found = thread.tx.get(Allowance, period.key, fresh=True)
    return found or thread.add(Allowance(key=period.key))


def _warn_once(thread: ThreadState, period: BudgetPeriod) -> None:
    if not (allowance := _allowance(thread, period)).warned:
        allowance.warned = True
        limit = exact_dollars(period.usd)
        text = f"I have used {_WARN_AT:.0%} of the budget of {limit} {_WHOSE[period.kind]}."
        people = [period.owner] if period.kind == "user_day_usd" else []
        thread.log_event(EventKind.BUDGET_WARNING, budget=period.kind, usd=period.usd)
        alert = Alert(
            text=text, channel=thread.channel, people=people, thread_ts=thread.run.thread_ts
        )
        alert_admins(thread.tx, alert)
