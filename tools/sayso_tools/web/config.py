"""[tools.fetch]."""

from sayso_tools.config import Table


class Fetch(Table):
    pass
