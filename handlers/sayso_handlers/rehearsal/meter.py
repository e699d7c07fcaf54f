"""The model's client, with a note of every request and a limit on all of them together."""

import json
from dataclasses import dataclass

from sayso.domain.messages import THINKING, Failure, Reply, Request, Tokens, blocks_in
from sayso.facade.policy import cost_of
from sayso.model.client import Model
from sayso.redaction import Redactor
from sayso.settings import Conduct, Settings
from sayso.settings.prices import price_of

ALLOWANCE = Tokens(cache_write_tokens=80_000, output_tokens=16_000)
"""A prompt costs most when it is written to the cache."""
LONGEST_REPLY = 4_000

_SPENT = Failure("The rehearsal has used up its allowance of tokens.", retry=False)


@dataclass(frozen=True)
class ModelExchange:
    request: Request
    reply: Reply | Failure

    @property
    def is_review(self) -> bool:
        return self.request.answer_schema is not None

    @property
    def carried_thinking(self) -> bool:
        return any(block["type"] in THINKING for block in blocks_in(self.request.messages))


class MeteredModel(Model):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, Redactor(settings.secret_values))
        self._prices = settings.prices
        self.exchanges: list[ModelExchange] = []
        """An attempt that the fallback model made up for has one of its own."""

    async def reply(self, request: Request) -> Reply | Failure:
        reply = await super().reply(request) if self._can_afford(request) else _SPENT
        self.exchanges += [ModelExchange(request, each) for each in (reply.before, reply) if each]
        return reply

    @property
    def used(self) -> Tokens:
        tokens = [each.reply.tokens for each in self.exchanges]
        return Tokens(sum(t.prompt for t in tokens), sum(t.output_tokens for t in tokens))

    @property
    def cost_usd(self) -> float | None:
        total = 0
        for each in self.exchanges:
            if (price := price_of(each.reply.model or each.request.model, self._prices)) is None:
                return None
            total += cost_of(each.reply.tokens, price)
        return total / 1e6

    def _can_afford(self, request: Request) -> bool:
        attempts = 2 if request.fallback_model else 1
        # English takes about four characters to a token, so this errs high.
        prompt = len(json.dumps([request.system, request.tools, request.messages])) // 2
        return (
            self.used.prompt + attempts * prompt <= ALLOWANCE.prompt
            and self.used.output_tokens + attempts * LONGEST_REPLY <= ALLOWANCE.output_tokens
        )


def models_of(conduct: Conduct) -> list[str]:
    names = (conduct.model, conduct.fallback_model, conduct.review_model)
    return [*dict.fromkeys(filter(None, names))]


def most_usd(settings: Settings, conduct: Conduct) -> float | None:
    """The whole allowance on the dearest of the models. None if one has no known price."""
    prices = [price_of(name, settings.prices) for name in models_of(conduct)]
    if None in prices:
        return None
    return max(cost_of(ALLOWANCE, price) for price in filter(None, prices)) / 1e6
