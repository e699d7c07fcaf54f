"""Which tools best fit some words. SQLite's full-text search stems them, and ranks by BM25.

The index is in memory and lasts for one search, so nothing is shared between threads or kept in
step with servers. It is no part of the store, and works the same when that is PostgreSQL.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

_CREATE = "CREATE VIRTUAL TABLE tools USING fts5(name, description, arguments, tokenize = porter)"
_ADD = "INSERT INTO tools (rowid, name, description, arguments) VALUES (?, ?, ?, ?)"
_SEARCH = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 4, 1, 0.3), rowid"
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FILLER = re.compile(
    "a|an|the|of|to|in|on|for|from|with|by|at|as|is|are|and|or|my|i|me|it|its|what|which|who|how"
    "|can|do|does"
)
_SYNONYMS = {
    "get": ("read", "retrieve", "fetch", "show", "view"),
    "create": ("add", "new", "make"),
    "update": ("edit", "change", "modify", "patch"),
    "delete": ("remove",),
    "search": ("find",),
    "list": (),
}
"""The verbs that most tools' names use, and what a query may say instead."""
_USUAL = {word: verb for verb, others in _SYNONYMS.items() for word in (verb, *others)}


def subjects_of(name: str) -> list[str]:
    """The words of a name that say what it acts on."""
    return [word for word in _words(name) if word not in _USUAL and not _FILLER.fullmatch(word)]


def ranked(tools: Sequence[Mapping[str, Any]], query: str) -> list[str]:
    """The names of those that share a word with the query, the best first."""
    import sqlite3

    # Both ways, for "GitHub" and for "listIssues".
    given = [w for w in (*_WORD.findall(query.lower()), *_words(query)) if not _FILLER.fullmatch(w)]
    if not (words := dict.fromkeys([*given, *(_USUAL.get(word, word) for word in given)])):
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(_CREATE)
        index.executemany(_ADD, ((number, *_texts(tool)) for number, tool in enumerate(tools)))
        # Quoted, so that no word is taken for an operator.
        rows = index.execute(_SEARCH, [" OR ".join(f'"{word}"' for word in words)])
        return [tools[number]["name"] for (number,) in rows]


def _words(text: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def _texts(tool: Mapping[str, Any]) -> tuple[str, str, str]:
    arguments = " ".join(tool["input_schema"].get("properties", {}))
    return " ".join(_words(tool["name"])), tool["description"], arguments
