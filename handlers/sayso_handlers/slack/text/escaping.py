"""Keeps text as text in Slack: no pings, nothing hidden, nothing over a limit."""

import html
from html.entities import html5

import regex

WORD_JOINER = "\u2060"


def _spelt(*words: str) -> str:
    """A pattern for any of the words, in every spelling that Markdown decodes to it."""
    return "(?:" + "|".join("".join(map(_spellings, word)) for word in words) + ")"


def _spellings(character: str) -> str:
    forms = [regex.escape(character)]
    forms += [f"&{name}" for name, value in html5.items() if value == character and ";" in name]
    for code in sorted({ord(character.lower()), ord(character.upper())}):
        forms += [f"&#0*{code};", f"&#x0*{code:x};"]
    return "(?:" + "|".join(forms) + ")"


def _sign(*signs: str) -> str:
    """Punctuation, unlike a letter, may also be backslash-escaped."""
    return rf"\\*+{_spelt(*signs)}"


_AUDIENCE = _spelt("channel", "here", "everyone")
_TOKEN_END = rf"\s*+{_sign('>', '|', '^')}"
_BROADCAST = rf"{_sign('!')}(?:{_AUDIENCE}|{_spelt('group', 'subteam')}){_TOKEN_END}"
_USER = rf"{_sign('@')}{_spelt('u', 'w')}(?:\w|&#\w++;(?<!{_spelt('>', '|')}))*+{_TOKEN_END}"
# Only the first character of a ping is matched, so the joiner goes right after it.
_PING_START = regex.compile(
    rf"{_spelt('<')}(?={_BROADCAST}|{_USER})"
    rf"|(?<![\p{{Latin}}0-9]){_spelt('@')}(?={_AUDIENCE}(?!_*+[a-z0-9]))",
    regex.IGNORECASE,
)

# U+2800 is the blank Braille cell. Concatenation marks are format characters that do show.
_HIDDEN = regex.compile(
    r"[[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\u2800⟦]"
    r"--[\n\t \p{Prepended_Concatenation_Mark}]]",
    regex.VERSION1,
)


def defuse(text: str) -> str:
    """Make every ping inert without changing how the text looks."""
    return _PING_START.sub(rf"\g<0>{WORD_JOINER}", text)


def mrkdwn(text: str) -> str:
    """Text for a mrkdwn object or a message's fallback."""
    return html.escape(defuse(text), quote=False)


def reveal(text: str) -> str:
    """Spell out the characters that an approver could not see, or that disguise others."""
    return _HIDDEN.sub(lambda hidden: f"⟦U+{ord(hidden[0]):04X}⟧", text)


def width(text: str) -> int:
    """Length in UTF-16 code units, the larger of the two ways Slack might count."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    """The longest start of the text that is within the limit."""
    head = text[: max(limit, 0)]
    while head and (excess := width(head) - limit) > 0:
        head = head[: -((excess + 1) // 2)]  # A character is at most two units wide.
    return head


def shorten(text: str, limit: int) -> str:
    """One line within the limit, ending in an ellipsis if it was cut."""
    line = " ".join(text.split())
    if width(line) <= limit:
        return line
    return clip(clip(line, limit - 1).rstrip() + "…", limit)


def chunks(text: str, limit: int) -> list[str]:
    """Pieces within the limit that join back to the text, cut at line ends where possible."""
    pieces = []
    start = 0
    while start < len(text):
        piece = clip(text[start : start + limit], limit)
        if not piece:
            raise ValueError(f"A limit of {limit} has no room for {text[start]!r}.")
        if start + len(piece) < len(text):
            piece = piece[: piece.rfind("\n") + 1] or piece
        pieces.append(piece)
        start += len(piece)
    return pieces
