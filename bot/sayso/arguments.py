"""Measuring and comparing a call's arguments, whether the model or a person wrote them."""

import json

from sayso_tools.contract import Arguments


def canonical(arguments: Arguments) -> str:
    """For comparing as text, since in Python 1 == 1.0 == True."""
    return json.dumps(arguments, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def depth(arguments: Arguments) -> int:
    levels, level = 0, list[object]([arguments])
    while nests := [item for item in level if isinstance(item, dict | list)]:
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
        levels += 1
    return levels
