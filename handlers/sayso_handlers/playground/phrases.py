"""Amounts and small talk, as people type them. When in doubt, the scripted model finds neither."""

import re
from decimal import Decimal

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?:\.\d\d?)?|\.\d\d?"
_WITH_UNIT = rf"\$\s?(?:{_NUMBER})|(?:{_NUMBER})\s?(?:%|cents?|dollars?|bucks|usd)"
_SHARE = "half|all|everything|(?:full|whole) amount"
_POLITE = r"(?:(?:no|ok|okay|oh|yes|wait|sorry|actually|please|just|then|great|perfect)[,.!]* )*"
_THANK_YOU = r"(?:(?:many )?thanks|thank you|thx|ty|cheers)(?: a lot| (?:so|very) much)?"
_CHANGE = r"(?:make (?:it|that)|change (?:it|that) to|let.?s (?:do|say)|refund|only) "
_ANSWER = re.compile(
    rf"{_POLITE}(?P<change>{_CHANGE})?(?:the |just |only )?"
    rf"(?P<amount>{_WITH_UNIT}|{_SHARE}|(?P<bare>{_NUMBER}))"
    rf"(?: of it| (?:of|on|for) order \d+)?(?: \(\$[\d.]+\))?"
    rf"(?:,? (?:please|instead|then|{_THANK_YOU}))*[.!]*"
)
_IN_A_REQUEST = re.compile(
    rf"(?:\b(?:refund|reimburse|give)(?: them| her| him)?|\border #?\d+ (?:for|by)) "
    rf"({_WITH_UNIT}|(?:half|all)(?= of\b))(?![.,]?\w| off\b| discount)"
)
_NEVER_MIND = re.compile(
    rf"{_POLITE}(?:no|none|nothing|never ?mind|nvm|(?:forget|cancel|drop|leave|don.?t do) "
    rf"(?:it|that)|cancel|don.?t)(?:,? (?:please|then|sorry|{_THANK_YOU}))*\W*"
)
_THANKS = re.compile(rf"{_POLITE}(?:that.?s all\W*)?{_THANK_YOU}\W*")
_CENT = Decimal("0.01")


def is_never_mind(words: str) -> bool:
    return bool(_NEVER_MIND.fullmatch(_tidy(words)))


def is_thanks(words: str) -> bool:
    return bool(_THANKS.fullmatch(_tidy(words)))


def amount_answered(words: str) -> str | None:
    """The amount in an answer to "How much?", if the answer says nothing else."""
    found = _ANSWER.fullmatch(_tidy(words))
    return found and (f"${found['bare']}" if found["bare"] else found["amount"])


def amount_changed(words: str) -> str | None:
    """The amount in "make it 5" or "$5". Unasked for, a number alone could be anything."""
    found = _ANSWER.fullmatch(_tidy(words))
    return amount_answered(words) if found and (found["change"] or not found["bare"]) else None


def amount_requested(request: str) -> str | None:
    """The amount in "refund $5 of order 1041", and not in "refund order 1041, which cost $5"."""
    found = _IN_A_REQUEST.search(_tidy(request))
    return found[1] if found else None


def in_dollars(amount: str, whole: Decimal) -> Decimal:
    """What one of the amounts above comes to. A share is of `whole`."""
    if not (number := re.search(r"[\d,.]+", amount)):
        return (whole / 2 if amount == "half" else whole).quantize(_CENT)
    unit = whole / 100 if "%" in amount else _CENT if "cent" in amount else 1
    return (Decimal(number[0].replace(",", "")) * unit).quantize(_CENT)


def _tidy(words: str) -> str:
    return " ".join(words.lower().removeprefix("@you").split())
