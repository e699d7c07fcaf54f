"""How an amount of US dollars is written."""


def dollars(usd: float) -> str:
    """What was spent, to the cent."""
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def exact_dollars(usd: float) -> str:
    """A budget, which must read as the admin wrote it."""
    return dollars(usd) if round(usd, 2) == usd else f"${usd:g}"
