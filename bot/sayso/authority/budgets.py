"""What a request cost, in millionths of a US dollar, and which budgets it counts toward."""

from dataclasses import dataclass
from datetime import datetime

from sayso.domain.messages import Tokens
from sayso.settings.conduct import Budget
from sayso.settings.prices import Price

_LONG_PROMPT = 100_000
_WEB_SEARCH = 10_000


def cost_of(tokens: Tokens, price: Price) -> int:
    read = price.input * 0.1 if price.cache_read is None else price.cache_read
    write = price.input * 1.25 if price.cache_write is None else price.cache_write
    cost = (
        tokens.input_tokens * price.input
        + tokens.output_tokens * price.output
        + tokens.cache_read_tokens * read
        + tokens.cache_write_tokens * write
    )
    factor = price.long_prompt_factor if tokens.prompt > _LONG_PROMPT else 1
    return round(cost * factor) + tokens.web_searches * _WEB_SEARCH


@dataclass(frozen=True)
class BudgetPeriod:
    """One budget, as it applies to one run at one time."""

    kind: str
    usd: float
    owner: str
    """The run, channel or person whose spending counts."""
    since: datetime | None

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.owner}" + (f":{self.since:%Y-%m-%d}" if self.since else "")


def periods_for(
    budget: Budget, run: str, channel: str, starter: str, now: datetime
) -> list[BudgetPeriod]:
    """The widest first. Days and months are those of UTC."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    periods = [
        ("month_usd", budget.month_usd, channel, today.replace(day=1)),
        ("day_usd", budget.day_usd, channel, today),
        ("user_day_usd", budget.user_day_usd, starter, today),
        ("run_usd", budget.run_usd, run, None),
    ]
    return [
        BudgetPeriod(kind, usd, owner, since)
        for kind, usd, owner, since in periods
        if usd and owner
    ]
