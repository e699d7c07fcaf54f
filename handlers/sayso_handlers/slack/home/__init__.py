"""App Home, the admin modals and `/sayso`."""

from slack_bolt.async_app import AsyncApp

from sayso.admin import Administration
from sayso.agent.definition import Definition
from sayso.directory import Directory
from sayso.front_door import FrontDoor
from sayso_handlers.slack.api import SlackApi
from sayso_handlers.slack.home.commands import Commands
from sayso_handlers.slack.home.modals import Modals
from sayso_handlers.slack.home.tab import Tab


class Home:
    def __init__(
        self, api: SlackApi, definition: Definition, door: FrontDoor, directory: Directory
    ) -> None:
        admin = Administration(definition, door, directory)
        self._tab = Tab(api, admin)
        self._modals = Modals(api, admin)
        self._commands = Commands(admin)

    def register(self, app: AsyncApp) -> None:
        """Call this before adding any listener that takes everything."""
        for part in (self._tab, self._modals, self._commands):
            part.register(app)

    def refresh_soon(self, user: str) -> None:
        """Draw this person's Home again, once the agent has read what they clicked."""
        self._tab.redraw(user, after_intake=True)
