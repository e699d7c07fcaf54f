"""One suite's tools, for Sayso to load. Each passes its call on to world.py."""

import json
import os
import tomllib
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from sayso import ToolError, tool

_LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list}


def _world(method, **arguments):
    with urlopen(f"{os.environ['DOJO_URL']}/{method}", json.dumps(arguments).encode()) as answer:
        return json.load(answer)


def _parameter(name, schema):
    kind = _TYPES.get(schema.get("anyOf", [schema])[0].get("type"), Any)
    default = schema.get("default", Parameter.empty)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _tool(name, description, schema):
    def forward(**arguments):
        result = _world("run", tool=name, arguments=arguments)
        if result["error"]:
            raise ToolError(result["error"])
        return result["text"]

    forward.__name__ = f"dojo_{name}"  # Some have the names of built-in tools.
    forward.__doc__ = description
    forward.__signature__ = Signature([_parameter(*each) for each in schema["properties"].items()])
    return tool(**_LABELS[name])(forward)


_TOOLS = _world("suites")[os.environ["DOJO_SUITE"]]["tools"]
globals().update({name: _tool(name, *definition) for name, definition in _TOOLS.items()})
