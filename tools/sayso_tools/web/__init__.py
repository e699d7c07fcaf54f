"""`fetch_url`."""

from sayso_tools.contract import Tool
from sayso_tools.web.config import Fetch


def web_tools(config: Fetch) -> list[Tool]:
    return []
