"""[tools.http.NAME] and [tools.command.NAME]."""

from sayso_tools.config import Table


class HttpTool(Table):
    pass


class CommandTool(Table):
    pass
