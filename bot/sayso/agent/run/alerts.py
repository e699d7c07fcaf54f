"""News that belongs to no run. Each alert gets a thread of its own, so none holds another up."""

from collections.abc import Iterable

from sayso.domain.inputs import ForAdmins
from sayso.domain.notices import Alert
from sayso.store.engine.database import Transaction
from sayso.store.thread import open_thread


def send_alert(tx: Transaction, alert: Alert, places: Iterable[str]) -> None:
    """A person's id stands for their DM."""
    thread = open_thread(tx, alert.channel)
    for place in dict.fromkeys(places):
        thread.outbox.send(alert, None, channel=place)


def alert_admins(tx: Transaction, alert: Alert) -> None:
    thread = open_thread(tx, alert.channel)
    thread.inbox.receive(f"alert:{thread.id}", ForAdmins(alert=alert))
