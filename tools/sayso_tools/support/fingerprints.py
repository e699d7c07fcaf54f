"""Digests that tell whether a tool is still the one that was approved."""

import ast
import hashlib
import inspect
import json
from collections.abc import Callable
from types import CodeType
from typing import Any


def digest(*parts: object) -> str:
    """A stable digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def code_of(function: Callable[..., Any]) -> str:
    """The function's own code, without its comments, layout, docstring and @tool line."""
    function = inspect.unwrap(function)
    try:
        source = inspect.getsource(function)
        # Dedenting would fail on a multi-line string that reaches the margin.
        tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, SyntaxError):
        return _bytecode(function.__code__)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.decorator_list = [line for line in node.decorator_list if not _is_tool_line(line)]
            if ast.get_docstring(node) is not None:
                del node.body[0]
    return ast.unparse(tree)


def _is_tool_line(decorator: ast.expr) -> bool:
    return isinstance(decorator, ast.Call) and any(k.arg == "risk" for k in decorator.keywords)


def _bytecode(code: CodeType) -> str:
    constants = [_bytecode(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return digest(code.co_code.hex(), code.co_names, constants)
