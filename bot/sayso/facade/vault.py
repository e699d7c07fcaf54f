"""Encryption under SAYSO_SECRET_KEY, and the store that the OAuth client keeps its secrets in."""

import base64
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import structlog
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sayso.facade.conversations import FrontDoor
from sayso.redaction import learn
from sayso.settings.environment import SHORTEST_SECRET
from sayso.store import credentials

if TYPE_CHECKING:
    from mcp.client.oauth import StoreKey

log = structlog.get_logger()

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")


class Cipher:
    """The first key encrypts, and any decrypts. What is made for one `purpose` serves no other."""

    def __init__(self, keys: Sequence[str], purpose: str) -> None:
        derived = (HKDF(SHA256(), 32, None, purpose.encode()).derive(key.encode()) for key in keys)
        self._fernet = MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, ciphertext: str | None, max_age: int | None = None) -> str | None:
        try:
            return self._fernet.decrypt(ciphertext or "", max_age).decode()
        except (InvalidToken, ValueError):
            return None


class Vault:
    """An `OAuthStore`. A value that no key opens counts as absent, so its owner connects again."""

    def __init__(self, door: FrontDoor, keys: Sequence[str]) -> None:
        self._transact = door.database.transact
        self._cipher, self._newest = Cipher(keys, "tokens"), Cipher(keys[:1], "tokens")

    async def get(self, key: "StoreKey", /) -> str | None:
        if value := self._cipher.decrypt(await self._transact(credentials.read, str(key))):
            learn(str(key), _secrets_in(json.loads(value)))
        return value

    async def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        new = None
        if value is not None:
            learn(str(key), _secrets_in(fields := json.loads(value)))
            whose = fields["context"]
            new = whose["user_id"], whose["account"], self._cipher.encrypt(value)
        if ttl and expected is None:
            await self._transact(credentials.drop_expired)
        return await self._transact(
            credentials.swap, str(key), lambda now: self._cipher.decrypt(now) == expected, new, ttl
        )

    async def census(self, *, renew: bool = False) -> Counter[str]:
        """How many values are under an "older" key, or an "unknown" one.

        With `renew`, the former are encrypted again under the first.
        """
        found: Counter[str] = Counter()
        for key, ciphertext in (await self._transact(credentials.every)).items():
            if self._newest.decrypt(ciphertext) is None:
                value = self._cipher.decrypt(ciphertext)
                found["unknown" if value is None else "older"] += 1
                if renew and value is not None:
                    new = self._cipher.encrypt(value)
                    await self._transact(credentials.rewrite, key, ciphertext, new)
        return found

    async def rotate(self) -> None:
        found = await self.census(renew=True)
        if found["older"]:
            log.info("tokens encrypted again under the first key", values=found["older"])
        if found["unknown"]:
            log.warning("SAYSO_SECRET_KEY does not open some tokens", values=found["unknown"])


def _secrets_in(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif name in _SECRET_FIELDS and isinstance(value, str) and len(value) >= SHORTEST_SECRET:
            yield value
