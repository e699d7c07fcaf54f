"""Take secrets out of whatever comes in, and make the rest safe to store and send."""

import html
import json
import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from sayso_tools.contract import CALLBACK_MARK, REDACTED

_SHORTEST_SECRET_LINE = 16
_CALLBACK_TOKEN = re.compile(f"{CALLBACK_MARK}[0-9a-f]+")
_LETTER_ESCAPES = {"\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}
_LEARNT_PER_SOURCE = 8


class _Learnt:
    """Secrets that turn up while the process runs. Other threads read it, so nothing is changed in
    place.
    """

    def __init__(self) -> None:
        self.forms: dict[str, _Escapable] = {}
        self.shortest = math.inf
        self._by_source: dict[str, list[str]] = {}

    def add(self, source: str, secrets: Iterable[str]) -> None:
        known = self._by_source.get(source, [])
        if not (new := [secret for secret in secrets if secret not in known]):
            return
        known = [*known, *new]
        kept = self._by_source[source] = known[-_LEARNT_PER_SOURCE:]
        forms = dict(self.forms)
        for secret in known[: -len(kept)]:
            if not any(secret in others for others in self._by_source.values()):
                for form in _forms_of(secret):
                    forms.pop(form, None)
        forms |= _all_forms(new)
        self.shortest, self.forms = min(map(len, forms)), forms

    def spans(self, text: str) -> list[tuple[int, int]]:
        return _spans_of_any(self.forms, text) if len(text) >= self.shortest else []


_learnt = _Learnt()


def learn(source: str, secrets: Iterable[str]) -> None:
    """From now on, every Redactor in the process knows these.

    Only a source's latest few are kept, since tokens are replaced without end.
    """
    _learnt.add(source, secrets)


class Redactor:
    def __init__(self, secret_values: Iterable[str]) -> None:
        secrets = [_storable(secret) for secret in secret_values if secret.strip()]
        self._forms = _all_forms(secrets)
        self._has_numeric_secret = any(secret.isdigit() for secret in secrets)

    def text(self, text: str) -> str:
        text = _storable(text)
        # A marker and its neighbours could spell another secret, so go on until nothing changes.
        while (redacted := self._redact(text)) != text:
            text = redacted
        return text

    def value(self, value: Any) -> Any:
        """Clean a copy of a JSON value, keys included, however deeply it nests."""
        root = [value]
        pending: list[tuple[Any, Any]] = [(root, 0)]
        while pending:
            parent, key = pending.pop()
            item = parent[key]
            if isinstance(item, dict):
                parent[key] = entries = self._with_clean_keys(item)
                pending.extend((entries, name) for name in entries)
            elif isinstance(item, list | tuple):
                parent[key] = items = list(item)
                pending.extend((items, index) for index in range(len(items)))
            else:
                parent[key] = self._scalar(item)
        return root[0]

    def _scalar(self, value: object) -> object:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, float) and not math.isfinite(value):
            return self.text(json.dumps(value))
        if self._has_numeric_secret and isinstance(value, int | float):
            redacted = self.text(str(value))
            return redacted if REDACTED in redacted else value
        return value

    def _with_clean_keys(self, entries: dict[Any, Any]) -> dict[Any, Any]:
        cleaned: dict[Any, Any] = {}
        for key, item in entries.items():
            name = self._scalar(key)
            while name in cleaned:  # Two keys became alike, and neither value may be lost.
                name = f"{name}\ufffd"
            cleaned[name] = item
        return cleaned

    def _redact(self, text: str) -> str:
        found = _spans_of_any(self._forms, text) + _learnt.spans(text)
        found += [token.span() for token in _CALLBACK_TOKEN.finditer(text)]
        if not found:
            return text
        # Markers count as matches too, so that a secret found inside one leaves it as it is.
        spans = sorted([*found, *_spans(REDACTED, text)])
        pieces: list[str] = []
        covered = 0
        for start, end in spans:
            if start >= covered:
                pieces += (text[covered:start], REDACTED)
            covered = max(covered, end)
        return "".join(pieces) + text[covered:]


class _Escapable:
    """A text under any number of rounds of backslash escapes, as JSON or `repr` writes them.

    Encoders differ in what they escape, but each further round only adds backslashes.
    """

    def __init__(self, form: str) -> None:
        self._form = form
        self._landmark = max(re.findall("[A-Za-z0-9]*", form), key=len)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        match = self._landmark in text and self._pattern.search(text)
        while match:
            yield match.span()
            match = self._pattern.search(text, match.start() + 1)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # No run of backslashes is entered halfway or given back, so a long one takes linear time.
        parts = [] if _is_plain(self._form[0]) else [r"(?<!\\)"]
        for backslashes, character in re.findall(r"(?s)(?=.)(\\*)([^\\]?)", self._form):
            if backslashes:
                parts.append(r"\\++")
            if _is_plain(character):
                parts.append(character)
            elif character:
                escaped = "|".join(_escapes_of(character))
                parts.append(rf"\\*+(?:{re.escape(character)}|(?<=\\)(?i:{escaped}))")
        return re.compile("".join(parts))


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isalnum()


def _escapes_of(character: str) -> Iterator[str]:
    """Patterns for what may follow the backslash."""
    units, octets = character.encode("utf-16-be").hex(" ", 2), character.encode().hex(" ")
    yield r"\\++".join(f"u{unit}" for unit in units.split())
    yield r"\\++".join(f"x{octet}" for octet in octets.split())
    yield f"x{ord(character):02x}|U{ord(character):08x}"
    yield from _LETTER_ESCAPES.get(character, ())


def _all_forms(secrets: Iterable[str]) -> dict[str, _Escapable]:
    return {form: _Escapable(form) for secret in secrets for form in _forms_of(secret)}


def _spans_of_any(forms: dict[str, _Escapable], text: str) -> list[tuple[int, int]]:
    found = [span for form in forms if form in text for span in _spans(form, text)]
    if "\\" in text:
        found += [span for form in forms.values() for span in form.spans(text)]
    return found


def _spans(form: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(form)
    while start >= 0:
        yield start, start + len(form)
        start = text.find(form, start + 1)


def _forms_of(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    in_urls = _in_urls(secret, in_json, json.dumps(in_json)[1:-1])
    in_urls |= _in_urls(*in_urls)  # One URL is often a parameter of another.
    # Diffs and search results show a key of several lines one line at a time.
    lines = {line.strip() for line in secret.splitlines()}
    return {
        secret,
        html.escape(secret),
        html.escape(secret, quote=False),
        *(secret.replace(mark, mark * 2) for mark in "'\""),  # As in SQL and CSV.
        *in_urls,
        *(re.sub("%..", lambda escape: escape[0].lower(), form) for form in in_urls),
        *(line for line in lines if len(line) >= _SHORTEST_SECRET_LINE),
    }


def _in_urls(*texts: str) -> set[str]:
    return {form for it in texts for form in (quote(it), quote(it, safe=""), quote_plus(it))}


def _storable(text: str) -> str:
    """PostgreSQL rejects NUL, and UTF-8 cannot carry a lone surrogate."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")
