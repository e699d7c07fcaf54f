"""Built-in tools that read the channel, and post files in the thread."""

from sayso_tools.contract import Tool

CHAT_TOOLS: list[Tool] = []
