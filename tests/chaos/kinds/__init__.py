"""The kinds of thread. Each class says what its people do, and what must then hold."""

from tests.chaos.kinds.crowds import CardEdit, Quorum
from tests.chaos.kinds.outside import Outside
from tests.chaos.kinds.pending import CalledBack, Polled
from tests.chaos.kinds.plain import Approve, Chat, Deny, Everything, MessageEdit, Note, Question
from tests.chaos.kinds.private import Password, SignIn
from tests.chaos.kinds.rows import Rows, StoppedRows
from tests.chaos.kinds.stops import StopAtTheCard, StopFirst, StopMidThought
from tests.chaos.kinds.totals import Refund
from tests.chaos.kinds.undo import TimedUndo

# Of a hundred threads. Those that cost the most CPU are few.
SHARES = {
    Chat: 22,
    Note: 8,
    Approve: 7,
    Deny: 3,
    Question: 2,
    Everything: 2,
    MessageEdit: 4,
    Quorum: 4,
    CardEdit: 3,
    StopMidThought: 4,
    StopAtTheCard: 3,
    StopFirst: 3,
    Refund: 9,
    Polled: 3,
    CalledBack: 4,
    TimedUndo: 4,
    Rows: 1,
    StoppedRows: 1,
    Password: 5,
    SignIn: 2,
    Outside: 6,
}
KINDS = {kind.__name__: kind for kind in SHARES}


def deal(kinds, threads, random):
    """Each kind once, and then by their shares. The last party is dealt whole."""
    weights, firsts, dealt = [SHARES[kind] / kind.party for kind in kinds], [*kinds], []
    random.shuffle(firsts)
    while len(dealt) < threads:
        kind = firsts.pop() if firsts else random.choices(kinds, weights)[0]
        dealt += [kind] * kind.party
    return dealt
