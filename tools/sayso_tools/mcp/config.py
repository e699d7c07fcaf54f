"""[mcp.NAME]."""

from collections.abc import Mapping

from sayso_tools.config import Table


class McpServer(Table):
    command: str | None = None


McpServers = Mapping[str, McpServer]
