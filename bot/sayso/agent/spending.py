"""Recording what each model request cost, and refusing the next when a budget is spent."""

from dataclasses import asdict

from sayso.authority.budgets import cost_of
from sayso.model.types import Failure, Reply, Request
from sayso.settings import Settings
from sayso.settings.prices import price_of
from sayso.store.tables import Usage
from sayso.store.thread import ThreadState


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
            run_id=run.id, model=model, purpose=purpose, cost=cost, at=thread.now, **asdict(tokens)
        )
    )
    run.tokens += tokens.prompt + tokens.output_tokens
    run.cost += cost or 0


def spent_budget(thread: ThreadState, settings: Settings) -> str | None:
    """A sentence that says which budget is spent, if one is."""
    limit = settings.channel(thread.channel).conduct.budget.run_usd
    if limit and thread.run.cost >= limit * 1e6:
        return f"This run has spent its budget of ${limit:,.2f}."
    return None
