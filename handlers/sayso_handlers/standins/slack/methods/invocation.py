"""One call, as a method sees it."""

from dataclasses import dataclass, field

from ..changes import Changes
from ..events import Events
from ..settings import Settings
from ..sockets import Sockets
from ..wire import Json, Refusal
from ..workspace import Workspace


@dataclass
class Invocation:
    args: Json
    host: str
    settings: Settings
    workspace: Workspace
    events: Events
    sockets: Sockets
    changes: Changes
    # Details by warning code.
    warnings: dict[str, str] = field(default_factory=dict)

    def require_scope(self, scope: str) -> None:
        if scope not in self.settings.scopes:
            provided = ",".join(sorted(self.settings.scopes))
            raise Refusal("missing_scope", needed=scope, provided=provided)
