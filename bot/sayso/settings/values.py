"""The kinds of value in the config, each read in the ways that people write it.

No message here repeats a value: it may have come from a secret variable.
"""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from sayso.settings.conditions import check_condition, check_expression
from sayso.settings.errors import did_you_mean
from sayso_tools.support.config import Text


class Mode(StrEnum):
    """How freely a tool may run, strictest first."""

    OFF = "off"
    ASK = "ask"
    AUTO = "auto"
    GUARDED = "guarded"
    ALLOW = "allow"


def _mode(value: object) -> Mode:
    word = str(value).strip().lower()
    try:
        return Mode(word)
    except ValueError:
        expected = 'expected "off", "ask", "auto", "guarded" or "allow"'
        raise ValueError(f"{expected}. {did_you_mean(word, Mode)}") from None


def _member(written: str) -> str:
    """An id in upper case, or an email or `@group` handle in lower case."""
    member = written.strip()
    if re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+|@[^@\s]+", member):
        return member.lower()
    could_be_a_name = member.isalpha() and not member.isupper() and len(member) < 9
    if could_be_a_name or not re.fullmatch(r"[UWS][A-Z0-9]{2,}", member.upper()):
        raise ValueError(
            'expected an id such as "U012AB3CD", an email, or a group such as "@oncall". '
            'A profile in Slack has "Copy member ID" in its menu'
        )
    return member.upper()


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError('expected the bare name of a variable, such as "DEPLOY_TOKEN"')
    return name


def _folder(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str) or not value.strip():
        raise ValueError('expected the path of a folder, such as "workspace"')
    base: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return Path(os.path.realpath(base / Path(value).expanduser()))
    except RuntimeError:
        raise ValueError("the home folder that ~ stands for is unknown") from None


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

AnyCaseMode = Annotated[Mode, BeforeValidator(_mode)]
Condition = Annotated[str, AfterValidator(check_condition)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_not_a_flag)]
CountFromZero = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_not_a_flag)]
Expression = Annotated[str, AfterValidator(check_expression)]
Folder = Annotated[Path, BeforeValidator(_folder)]
Members = Annotated[tuple[Annotated[str, AfterValidator(_member)], ...], OneOrMore]
VariableName = Annotated[Text, AfterValidator(_variable_name)]
