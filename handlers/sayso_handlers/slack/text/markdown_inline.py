"""Escapes the inside of one Markdown paragraph, heading or table cell for Slack.

This scans the source itself, because markdown-it's inline tokens do not say where they stood.
"""

import re

import regex

from sayso_handlers.slack.text.escaping import WORD_JOINER, defuse

_MARKUP = re.compile(
    r"""
      (?P<autolink> < (?: https?:// | mailto: | \w[\w.+-]*+@ ) [^\s<>|`\[\]\\]++ > )
    | (?P<angle>    \\?< (?=[^\s=]) )
    | (?P<escaped>  \\. )
    | (?P<ticks>    `++ )
    | (?P<image>    (?<!!) !\[ (?= [^\[\]]*+ \] [(\[] ) )
    | (?P<bang>     ! (?=\[) )
    | (?P<target>   \]\( )
    | (?P<bold>     (?<!\*) \*\* (?!\*) )
    """,
    re.VERBOSE,
)
_TICKS = re.compile(r"`+")
_TAG_LINE = re.compile(r"\n[ \t>]*+(?=<)")
_PLAIN_TARGET = re.compile(
    r"""(?: [^\s`()\\] | \( [^\s`()\\]*+ \) )*+ (?: [ ] "[^"`\\]*+" )? \)""", re.VERBOSE
)
_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u3001-\u303f\uff00-\uffef]")


def escape_inline(text: str) -> str:
    """Leave Slack nothing to ping, fetch or read as its own markup. Code spans are only defused."""
    return defuse(_Scan(text).escaped())


class _Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.in_bold = False
        self.last_bold = text.rfind("**")
        self.last_tick = text.rfind("`")
        # Knowing where each length of run last stands saves searching for closers in vain.
        self.last_run = {run[0]: run.start() for run in _TICKS.finditer(text)}

    def escaped(self) -> str:
        output = []
        while markup := _MARKUP.search(self.text, self.position):
            output.append(self.text[self.position : markup.start()])
            self.position = markup.end()
            output.append(self._rewrite(markup))
        return "".join(output) + self.text[self.position :]

    def _rewrite(self, markup: re.Match[str]) -> str:
        match markup.lastgroup:
            case "angle":
                return "&lt;"
            case "ticks":
                return self._code_span(markup[0])
            case "image":
                return "[image" if self.text[self.position] == "]" else "["
            case "bang":  # Perhaps an image, perhaps `vec![1]`: escaping is right for both.
                return r"\!"
            case "target" if self._target_may_hold_tick():
                return r"]\("
            case "bold":
                return self._bold(markup.start())
        return markup[0]

    def _code_span(self, opener: str) -> str:
        start = self.position
        if self.last_run.get(opener, -1) < start:
            return r"\`" * len(opener)  # Parsers disagree about what follows a stray backtick.
        runs = _TICKS.finditer(self.text, start)
        self.position = next(run.end() for run in runs if run[0] == opener)
        # A tag at the start of a line would open an HTML block, and so end the span.
        return opener + _TAG_LINE.sub(rf"\g<0>{WORD_JOINER}", self.text[start : self.position])

    def _target_may_hold_tick(self) -> bool:
        """A link target can swallow a backtick, and expose what this scan took for code."""
        return self.position <= self.last_tick and not _PLAIN_TARGET.match(self.text, self.position)

    def _bold(self, start: int) -> str:
        """CommonMark ignores `**` between punctuation and a letter, so a joiner parts them."""
        before = self.text[start - 1 : start] or " "
        after = self.text[start + 2 : start + 3] or " "
        beside_cjk = bool(_CJK.search(before + after))
        if self.in_bold and not before.isspace():
            self.in_bold = False
            if _is_stuck(inside=before, outside=after) and (beside_cjk or before in ":.!?"):
                return f"{WORD_JOINER}**"
        elif not after.isspace() and start < self.last_bold:
            stuck = _is_stuck(inside=after, outside=before)
            self.in_bold = beside_cjk or not stuck  # `2**(n)` is arithmetic.
            if stuck and beside_cjk:
                return f"**{WORD_JOINER}"
        return "**"


def _is_stuck(*, inside: str, outside: str) -> bool:
    return bool(_PUNCTUATION.match(inside)) and not (
        outside.isspace() or _PUNCTUATION.match(outside)
    )
