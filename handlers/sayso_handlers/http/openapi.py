"""The OpenAPI description, made from the table that the routes are made from."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from aiohttp import web
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from sayso.domain.approvals import Approval, ErrorBody, Problem

OpenApiObject = dict[str, Any]

STATUSES = {
    Problem.BAD_REQUEST: 400,
    Problem.UNAUTHORIZED: 401,
    Problem.NOT_FOUND: 404,
    Problem.METHOD_NOT_ALLOWED: 405,
    Problem.CONFLICT: 409,
    Problem.TOO_LARGE: 413,
    Problem.RATE_LIMITED: 429,
    Problem.TOO_MANY_OPEN: 429,
    Problem.UNAVAILABLE: 503,
}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}
_ANYWHERE = (Problem.UNAUTHORIZED, Problem.RATE_LIMITED, Problem.UNAVAILABLE)
_WITH_A_BODY = (Problem.BAD_REQUEST, Problem.CONFLICT, Problem.TOO_LARGE)
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
_SCHEMAS = "#/components/schemas/{model}"


@dataclass(frozen=True)
class Endpoint:
    handler: Callable[[str, web.Request], Awaitable[BaseModel]]
    """It is given the client's name. Its own name is the operation's id."""
    summary: str
    body: type[BaseModel] | None = None
    answer: type[BaseModel] = Approval
    parameters: Sequence[OpenApiObject] = ()
    problems: Sequence[Problem] = ()
    """Besides those that a token, a body or an id can have."""

    @property
    def name(self) -> str:
        return self.handler.__name__.lstrip("_")


Paths = Mapping[str, Mapping[str, Endpoint]]
"""By path, and then by method."""


def describe(paths: Paths) -> OpenApiObject:
    endpoints = [(path, each) for path, its in paths.items() for each in its.values()]
    used = [it for _, each in endpoints for it in (each.body, each.answer) if it]
    models: list[type[BaseModel]] = [ErrorBody, *used]
    _, schemas = models_json_schema([(it, "validation") for it in models], ref_template=_SCHEMAS)
    links = {each.name: _link(each) for path, each in endpoints if "{id}" in path}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sayso approvals", "version": "1"},
        "security": [{"token": []}],
        "paths": {
            path: {method.lower(): _operation(path, each, links) for method, each in its.items()}
            for path, its in paths.items()
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(path: str, endpoint: Endpoint, links: OpenApiObject) -> OpenApiObject:
    success: OpenApiObject = {"description": "OK", "content": _content(endpoint.answer)}
    if endpoint.answer is Approval:
        success["links"] = links
    operation: OpenApiObject = {
        "operationId": endpoint.name,
        "summary": endpoint.summary,
        "parameters": [*endpoint.parameters],
    }
    problems = {*_ANYWHERE, *endpoint.problems}
    if "{id}" in path:
        operation["parameters"].append(_ID)
        problems.add(Problem.NOT_FOUND)
    if endpoint.body:
        operation["requestBody"] = {"required": True, "content": _content(endpoint.body)}
        problems.update(_WITH_A_BODY)
    failures = {str(it): _failure(it) for it in sorted({STATUSES[each] for each in problems})}
    return operation | {"responses": {"200": success} | failures}


def _failure(status: int) -> OpenApiObject:
    header = {"required": True, "schema": {"type": "string"}}
    return {
        "description": HTTPStatus(status).phrase,
        "headers": dict.fromkeys(HEADERS.get(status, ()), header),
        "content": _content(ErrorBody),
    }


def _link(to: Endpoint) -> OpenApiObject:
    """How an answer fills in the next request."""
    link: OpenApiObject = {"operationId": to.name, "parameters": {"id": "$response.body#/id"}}
    if to.body and "arguments" in to.body.model_fields:
        link["requestBody"] = {"arguments": "$response.body#/arguments"}
    return link


def _content(model: type[BaseModel]) -> OpenApiObject:
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=model.__name__)}}}
