"""One log on standard error, ours and the libraries', without secrets or anyone's words.

A log call puts whatever may quote a person, a tool or the model under `detail`. That, the text of
exceptions and other code's messages are left out unless an admin asks for content.
"""

import errno
import json
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress

import structlog
from pydantic import ValidationError
from structlog.typing import EventDict, Processor

from sayso.facade.conversations import StoreError
from sayso.redaction import Redactor
from sayso.settings import ConfigError


class _StandardError:
    """Our own lines skip `logging`, which would double their cost."""

    def __init__(self, *_: object) -> None:
        pass

    def write(self, line: str) -> None:
        with suppress(OSError, ValueError):  # A log that is full or closed must not stop the work.
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = exception = critical = write


def configure_logging(redactor: Redactor, *, serving: bool = False) -> None:
    usual = "json" if serving and not sys.stderr.isatty() else "text"
    as_json = _choice("SAYSO_LOG_FORMAT", usual, "json", "text") == "json"
    level = _choice("SAYSO_LOG_LEVEL", "info", "debug", "info", "warning", "error").upper()
    with_content = _choice("SAYSO_LOG_CONTENT", "false", "true", "false") == "true"
    console = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())

    def render(logger: object, method: str, event: EventDict) -> str:
        # Redacted before it is rendered, so that a line of JSON stays one.
        clean = redactor.value({key: _plain(v) for key, v in event.items() if v not in (None, "")})
        return json.dumps(clean) if as_json else console(logger, method, clean)

    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    content = _with_content if with_content else _without_content
    structlog.configure(
        processors=[*stamps, content, render],
        logger_factory=_StandardError,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            pass_foreign_args=True,
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            processors=[
                content,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                render,
            ],
        )
    )
    # Below a warning, libraries print whole requests.
    others = logging.ERROR if level == "ERROR" else logging.WARNING
    logging.basicConfig(handlers=[handler], level=others, force=True)
    logging.captureWarnings(True)
    if serving:
        log = structlog.get_logger(__name__)
        sys.excepthook = lambda _, error, __: log.critical("crashed", exc_info=error)


def _choice(variable: str, default: str, *allowed: str) -> str:
    value = os.environ.get(variable, "").strip().lower() or default
    if value not in allowed:
        expected = " or ".join(allowed)
        raise ConfigError(f"{variable} (in the environment or .env): expected {expected}.")
    return value


def _plain(value: object) -> object:
    return value if isinstance(value, int | float) else str(value)


def _with_content(logger: object, method: str, event: EventDict) -> EventDict:
    event.pop("positional_args", None)
    return structlog.processors.format_exc_info(logger, method, event)


def _without_content(_: object, __: str, event: EventDict) -> EventDict:
    event.pop("detail", None)
    if record := event.get("_record"):
        # With no arguments, a message has its values in it already.
        is_template = event.pop("positional_args", None)
        event["event"] = str(record.msg) if is_template else "message withheld"
        event["at"] = f"{record.pathname}:{record.lineno}"
    raised = event.pop("exc_info", None)
    raised = sys.exc_info() if raised is True else raised
    if error := raised[1] if isinstance(raised, tuple) else raised:
        event["exception"] = "\n".join(_outline(error, set()))
    return event


def _outline(error: BaseException, seen: set[int]) -> Iterator[str]:
    """A traceback with its places and types, and not what the exceptions said."""
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for earlier in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if earlier is not None and id(earlier) not in seen:
            yield from _outline(earlier, seen)
    yield "Traceback (most recent call last):"
    for frame, line in traceback.walk_tb(error.__traceback__):
        yield f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
    yield ": ".join(filter(None, [type(error).__name__, _impersonal_part(error)]))


def _impersonal_part(error: BaseException) -> str | None:
    """As much of its message as cannot quote anyone."""
    match error:
        case StoreError() | ConfigError():
            return str(error)
        case OSError(errno=int(number)) if number in errno.errorcode:
            return os.strerror(number)
        case ValidationError():
            return f"{error.title}: {', '.join(each['type'] for each in error.errors()[:5])}"
    return None
