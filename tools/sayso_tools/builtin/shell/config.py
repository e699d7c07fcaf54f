"""[tools.shell]."""

from sayso_tools.support.config import Seconds, Table


class ShellConfig(Table):
    timeout: Seconds = 120
