"""The records. A change here needs a migration in alembic/versions.

threads                 threads, lanes, the inbox, the transcript and the outbox
runs                    runs, calls, waits and usage
accounts                who has connected which account
credentials             their encrypted tokens, and the tools that those have shown
bulks, undos            the rows of `for_each`, and calls that can be taken back
clients                 what other programs have asked
oversight               grants, admins' changes, channels' new ids, setbacks and the audit log
lasting, files          schedules, facts, allowances, totals, rate limits and stored results
processes               the replicas, and the reloads that are asked of them
rows, frozen, columns   what every table is built from
"""

from sayso.store.tables.accounts import SignIn
from sayso.store.tables.bulks import Bulk, BulkRow
from sayso.store.tables.clients import ClientRequest
from sayso.store.tables.columns import new_id
from sayso.store.tables.credentials import Credential, ToolList
from sayso.store.tables.files import Chunk, StoredResult
from sayso.store.tables.lasting import Allowance, Fact, LedgerEntry, RateLimit, Schedule
from sayso.store.tables.oversight import (
    EVERYWHERE,
    ChannelChange,
    ChannelMove,
    Event,
    Grant,
    Seal,
    Setback,
)
from sayso.store.tables.processes import ReloadRequest, Replica
from sayso.store.tables.rows import Row, make_plain
from sayso.store.tables.runs import Attempt, Call, Origin, Response, Revision, Run, Usage, Wait
from sayso.store.tables.threads import (
    InboxItem,
    InboxState,
    Lane,
    LaneKind,
    OutboxItem,
    Prefix,
    Root,
    Stray,
    Thread,
    TranscriptMessage,
)
from sayso.store.tables.undos import Undo

__all__ = [
    "EVERYWHERE",
    "Allowance",
    "Attempt",
    "Bulk",
    "BulkRow",
    "Call",
    "ChannelChange",
    "ChannelMove",
    "Chunk",
    "ClientRequest",
    "Credential",
    "Event",
    "Fact",
    "Grant",
    "InboxItem",
    "InboxState",
    "Lane",
    "LaneKind",
    "LedgerEntry",
    "Origin",
    "OutboxItem",
    "Prefix",
    "RateLimit",
    "ReloadRequest",
    "Replica",
    "Response",
    "Revision",
    "Root",
    "Run",
    "Schedule",
    "Seal",
    "Setback",
    "SignIn",
    "StoredResult",
    "Stray",
    "Thread",
    "ToolList",
    "TranscriptMessage",
    "Undo",
    "Usage",
    "Wait",
    "new_id",
]

for _table in Row.__subclasses__():
    make_plain(_table)
