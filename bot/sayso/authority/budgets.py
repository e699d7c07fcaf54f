"""What a request cost, in millionths of a US dollar."""

from sayso.model.types import Tokens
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
