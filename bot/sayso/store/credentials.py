"""Tokens, and sign-ins that are under way. They come and go encrypted."""

from collections.abc import Callable
from datetime import timedelta

from sqlmodel import col, delete, select, update

from sayso.store.engine.database import Transaction
from sayso.store.tables import Credential


def read(tx: Transaction, key: str) -> str | None:
    row = tx.get(Credential, key, fresh=True)
    return row.ciphertext if row and not (row.expires_at and row.expires_at <= tx.now) else None


def swap(
    tx: Transaction,
    key: str,
    is_expected: Callable[[str | None], bool],
    new: tuple[str, str, str] | None,
    seconds: int | None,
) -> bool:
    """`new` is the owner, the connection and the ciphertext."""
    tx.lock(f"credential {key}")  # There may be no row to lock yet.
    tx.get(Credential, key, lock=True)  # Nor may it be erased in between.
    if not is_expected(read(tx, key)):
        return False
    if new is None:
        tx.exec(delete(Credential).filter_by(key=key))
        return True
    owner, name, text = new
    until = None if seconds is None else tx.now + timedelta(seconds=seconds)
    tx.merge(Credential(key=key, owner=owner, connection=name, ciphertext=text, expires_at=until))
    return True


def drop_expired(tx: Transaction) -> None:
    tx.exec(delete(Credential).where(col(Credential.expires_at) <= tx.now))


def every(tx: Transaction) -> dict[str, str]:
    drop_expired(tx)
    return dict(tx.exec(select(Credential.key, Credential.ciphertext)).all())


def rewrite(tx: Transaction, key: str, old: str, new: str) -> None:
    """Unless it has changed in the meantime."""
    tx.exec(update(Credential).filter_by(key=key, ciphertext=old).values(ciphertext=new))


def connections_of(tx: Transaction, owner: str) -> set[str]:
    return set(tx.exec(select(Credential.connection).where(Credential.owner == owner)).all())


def erase(tx: Transaction, owner: str, connection: str) -> None:
    tx.exec(delete(Credential).filter_by(owner=owner, connection=connection))
