"""Names that SQL takes for its own words, unless they are in quotes."""

import re
from collections.abc import Iterable

_WORDS = """
all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by
case cast check collate collation column columns concurrently constraint create cross default
deferrable desc describe distinct do else end except false fetch for foreign freeze from full
generated glob group having ilike in initially inner intersect into is isnull join lambda
lateral leading left like limit map natural not notnull null offset on only or order outer
overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
right select semi show similar some struct summarize symmetric table tablesample then to
trailing true try_cast tuple union unique unpack unpivot using variadic verbose when where
window with
"""
KEYWORDS = frozenset(_WORDS.split())

_QUOTED = r"""'[^']*'|"[^"]*"|--.*"""
_BEFORE_A_TABLE = r"(?:\b(?:from|join|describe|summarize|pivot|unpivot)\s|,)\s*"


def quote_tables(sql: str, names: Iterable[str]) -> str:
    """Put quotes around those of `names` that are keywords, where they stand for a table."""
    for name in KEYWORDS.intersection(names):
        sql = re.sub(
            rf"{_QUOTED}|({_BEFORE_A_TABLE}|\b(?={name}\.))({name})\b(?!\s+(by|when)\b)",
            lambda match: f'{match[1]}"{match[2]}"' if match[2] else match[0],
            sql,
            flags=re.I,
        )
    return sql
