"""What the API's errors mean for a run, and how people and the log are told of them."""

import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import anthropic
import structlog

from sayso import telemetry
from sayso.domain.arguments import texts_in
from sayso.domain.descriptions import clip
from sayso.domain.messages import MEDIA, THINKING, Failure, Request, blocks_in
from sayso.model.replies import TOO_LONG
from sayso.redaction import Redactor

log = structlog.get_logger()

_NEEDS_WORKSPACE = (
    "The model's key has to name a workspace, or names the wrong one. An admin has to set "
    "provider.workspace_id."
)
_SPENT = "The model account has reached its spending limit. An admin can raise it."
_BY_CODE = {
    "enforced_spend_limit_reached": _SPENT,
    "contract_spend_limit_reached": _SPENT,
    "linked_organization_spend_limit_reached": _SPENT,
    "ip_not_in_allowed_range": (
        "The model account's IP allowlist does not have my server's address. An admin can add it."
    ),
    "organization_on_hold": "The model account is on hold. An admin has to ask Anthropic why.",
}
_MEDIA_CODES = (
    "media_processing_failed",
    "image_dimensions_too_large",
    "document_text_limit_exceeded",
)
_SIZE_CODES = (
    *("request_too_large", "request_json_values_limit_exceeded"),
    *("exceed_context_size_error", "context_length_exceeded"),  # Of local servers.
)
# These may have no code. Then a place in the request tells them, or else only the wording.
_AT_MEDIA = re.compile(
    r"messages[\w.]*\.(image|pdf|document)\.source\b"
    r"|(messages: )?(Could not process (image|PDF)|A maximum of \d+ PDF pages)"
)
_AT_THINKING = re.compile(r"^messages\.\d.*thinking|bound to a different conversation")
_OVERFLOW = re.compile(
    r"(prompt|input) is too long|maximum context length|exceeds? .*context (size|length|limit)",
    re.I,
)
_QUOTATION = re.compile(r"""(?<!\w)["'“](?![a-z_.\d]{1,40}["'”]).*""", re.DOTALL)
_WORD = re.compile(r"\w[\w.@/-]{2,}\w")
_ABOUT_THE_ACCOUNT = (401, 402, 403, 429)
_LONGEST_CAUSE = 300


def failure_of(error: Exception, request: Request, redactor: Redactor) -> Failure:
    """It also logs the cause."""
    said = cause_of(error, redactor)
    if isinstance(error, anthropic.APIStatusError):
        failure = _refusal(error, request, said)
        facts = {"status": error.status_code, "code": error.error_code, "request": error.request_id}
    else:
        failure, facts = _unanswered(error), {}
    log.warning(
        "model request failed",
        problem=failure.problem.partition(" It said:")[0],
        error=getattr(error, "type", None) or type(error).__name__,
        **facts,
        cause=said if facts.get("status") in _ABOUT_THE_ACCOUNT else _without_echo(said, request),
        detail=said,
    )
    return failure


def cause_of(error: Exception, redactor: Redactor) -> str:
    """In the words of the server, or of whatever went wrong first."""
    if isinstance(error, anthropic.APIStatusError):
        words = error.api_message or str(error.body or "")
    else:
        words = next(filter(None, map(str, reversed([*_causes(error)]))), "")
    return clip(" ".join(redactor.text(words).split()), _LONGEST_CAUSE)


def is_about_workspace(error: anthropic.APIStatusError) -> bool:
    return error.status_code < 500 and "anthropic-workspace-id" in (error.api_message or "")


def _unanswered(error: Exception) -> Failure:
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in _causes(error)):
        problem = "I don't trust the certificate at the model's address."
        advice = "If a proxy signs it, an admin can name its authority in SSL_CERT_FILE."
        return Failure(f"{problem} {advice}", retry=False)
    if isinstance(error, anthropic.APIConnectionError):
        return Failure("I couldn't reach the model.", retry=True)
    # Each cloud's library has its own errors for a missing credential.
    problem = "I couldn't sign in to the model. An admin can find the reason in the log."
    return Failure(problem, retry=True)


def _refusal(error: anthropic.APIStatusError, request: Request, said: str) -> Failure:
    status, names = error.status_code, {error.type, error.error_code, _own_code(error)}
    sent = {block["type"] for block in blocks_in(request.messages)}

    def final(problem: str, *, quoting: bool = False) -> Failure:
        return Failure(f"{problem} It said: {said}" if quoting and said else problem, retry=False)

    def passing(problem: str) -> Failure:
        retry = error.response.headers.get("x-should-retry") != "false"
        return Failure(problem, retry=retry, retry_after=_retry_after(error))

    if problem := _BY_CODE.get(error.error_code or ""):
        return final(problem)
    if status == 402 or error.type == "billing_error":
        return final(
            "The model account has a billing problem, for an admin to settle.", quoting=True
        )
    if is_about_workspace(error):
        return final(_NEEDS_WORKSPACE)
    if status == 401:
        return final("The model refused my key. An admin has to renew it.")
    if status == 403:
        return final(
            "The model's service won't let me in, which an admin has to fix.", quoting=True
        )
    if status == 404:
        return final(f"I can't find the model {request.model}. An admin has to check its name.")
    if sent & {*MEDIA} and (names & {*_MEDIA_CODES} or _AT_MEDIA.match(said)):
        problem = "The model would not take an image or a PDF."
        return Failure(problem, retry=True, media_rejected=True)
    if status == 413 or names & {*_SIZE_CODES} or (status != 429 and _OVERFLOW.search(said)):
        return Failure(TOO_LONG, retry=True, too_long=True)
    if sent & {*THINKING} and _AT_THINKING.search(said):
        problem = "The model would not take this conversation's history."
        return Failure(problem, retry=True, thinking_rejected=True)
    # An error in mid-stream has status 200, so only its type tells what it is.
    if status == 529 or error.type == "overloaded_error":
        return replace(passing("The model is overloaded."), overloaded=True)
    if status == 429 or error.type == "rate_limit_error":
        telemetry.rate_limited("model")
        return passing("The model is getting too many requests from me.")
    if status in (200, 408, 409) or status >= 500:
        return passing("The model's service had an error.")
    # Empty credit, the account's own spending limit and more are all a bare 400.
    return final("The model would not take my request, so an admin has to look.", quoting=True)


def _own_code(error: anthropic.APIStatusError) -> str | None:
    """Other servers put theirs beside the message."""
    match error.body:
        case {"error": {"code": str(code)}}:
            return code
    return None


def _retry_after(error: anthropic.APIStatusError) -> float:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(error.response.headers[header]) * unit)
    return 0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _without_echo(said: str, request: Request) -> str:
    """A server may quote the request, and the log holds nobody's words."""
    parts = [[b.get("text"), b.get("input"), b.get("content")] for b in blocks_in(request.messages)]
    written = [part for each in parts for part in each if not isinstance(part, list | None)]
    theirs = {word for part in written for text in texts_in(part) for word in _WORD.findall(text)}
    return _WORD.sub(lambda word: "…" if word[0] in theirs else word[0], _QUOTATION.sub("…", said))
