"""One call, as a method sees it."""

from dataclasses import dataclass, field

from sayso_handlers.standins.values import Json

from ..changes import ChangeFeed
from ..events import Events
from ..settings import AppSettings
from ..sockets import Sockets
from ..wire import Refusal
from ..workspace import SlackWorkspace


@dataclass
class Invocation:
    args: Json
    host: str
    settings: AppSettings
    workspace: SlackWorkspace
    events: Events
    sockets: Sockets
    changes: ChangeFeed
    # Details by warning code.
    warnings: dict[str, str] = field(default_factory=dict)

    def require_scope(self, scope: str) -> None:
        if scope not in self.settings.scopes:
            provided = ",".join(sorted(self.settings.scopes))
            raise Refusal("missing_scope", needed=scope, provided=provided)
