"""App Home, its modals and `/sayso`.

tab, tab_view, connections         App Home
prompts                            the suggestions in a DM
commands, why                      `/sayso`, and its answers about policy
settings, settings_views, groups   a channel's settings
memory, memory_views               its facts
schedules, usage                   its schedules and its spending
pieces, wording, double_clicks     what those share
"""

from typing import TYPE_CHECKING

from slack_bolt.async_app import AsyncApp

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory
from sayso.facade.admin import Administration
from sayso.facade.conversations import FrontDoor
from sayso.facade.memory import Memory
from sayso.facade.replicas import Replicas
from sayso.facade.schedules import Schedules
from sayso.facade.usage import UsageReports
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.home.commands import Commands
from sayso_handlers.slack.home.double_clicks import ignore_double_clicks
from sayso_handlers.slack.home.memory import MemoryModal
from sayso_handlers.slack.home.schedules import ScheduleList
from sayso_handlers.slack.home.settings import SettingsModal
from sayso_handlers.slack.home.tab import Tab
from sayso_handlers.slack.home.usage import UsageReport
from sayso_handlers.slack.home.why import Why

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionDesk


class Home:
    def __init__(
        self,
        api: SlackApi,
        definition: Definition,
        door: FrontDoor,
        directory: Directory,
        connections: "ConnectionDesk | None" = None,
    ) -> None:
        admin = Administration(definition, door, directory)
        self._api = api
        self.replicas = Replicas(door)
        self._tab = Tab(api, admin, connections)
        self._settings = SettingsModal(api, admin)
        self._memory = MemoryModal(api, admin, Memory(admin, door, directory))
        self._schedules = ScheduleList(api, admin, Schedules(admin, door))
        self._usage = UsageReport(api, admin, UsageReports(definition, door))
        why = Why(admin, door, directory)
        self._commands = Commands(admin, self._schedules, self._usage, self.replicas, why)

    def register(self, app: AsyncApp) -> None:
        """Call this before adding any listener that takes everything."""
        ignore_double_clicks(app, self._api)
        modals = (self._settings, self._memory, self._schedules, self._usage)
        for part in (self._tab, *modals, self._commands):
            part.register(app)

    def refresh_soon(self, user: str) -> None:
        """Draw this person's Home again, once the agent has read what they clicked."""
        self._tab.redraw(user, after_intake=True)
