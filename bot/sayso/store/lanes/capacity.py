"""How many more lanes of each kind a process may work on. Transactions on any thread take them."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping

from sayso.store.engine.transaction import Transaction
from sayso.store.tables import LaneKind


class Capacity:
    def __init__(
        self, sizes: Mapping[LaneKind, int], on_vacancy: Callable[[], object] = lambda: None
    ) -> None:
        """`on_vacancy` is called, on any thread, when a place is free that work may wait for."""
        self.free = Counter(sizes)
        self._total = self.free.total()
        self._on_vacancy = on_vacancy
        self._lock = threading.Lock()
        self._contested: set[LaneKind] = set()

    @property
    def any_taken(self) -> bool:
        return self.free.total() < self._total

    def take(self, tx: Transaction, kind: LaneKind, *, out_of_turn: bool = False) -> bool:
        """Nothing goes out of turn while other work may be waiting."""
        with self._lock:
            if not self.free[kind] or (out_of_turn and kind in self._contested):
                return False
            self.free[kind] -= 1
            if not self.free[kind]:
                self._contested.add(kind)
        tx.after_rollback.append(lambda: self.give_back(kind))
        return True

    def give_back(self, kind: LaneKind) -> None:
        with self._lock:
            self.free[kind] += 1
            is_wanted = kind in self._contested
        if is_wanted:
            self._on_vacancy()

    def queue_was_served(self) -> None:
        with self._lock:
            self._contested = {kind for kind in self._contested if not self.free[kind]}
