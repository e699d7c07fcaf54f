import asyncio
import json
from urllib.parse import quote_plus

import pytest
from mcp.client.oauth import StoreKey

from sayso.facade.conversations import open_front_door
from sayso.facade.vault import Vault
from sayso.redaction import Redactor
from sayso.settings import load_settings
from tests.support.process import eventually

KEY = StoreKey(kind="tokens", id="one")


def value(token):
    whose = {"user_id": "U0ANA", "account": "desk"}
    return json.dumps({"context": whose, "tokens": {"access_token": token}})


@pytest.fixture
async def vault(tmp_path, database_url):
    (tmp_path / "sayso.toml").touch()
    settings = load_settings(tmp_path / "sayso.toml", {"SAYSO_DATABASE_URL": database_url})
    async with open_front_door(settings) as door:
        yield Vault(door, ["k" * 32])


@pytest.mark.databases
async def test_of_many_who_expect_the_same_value_one_wins(vault):
    expected = None
    for round in range(5):
        values = [value(f"made-up-{round}-{number}") for number in range(16)]
        won = await asyncio.gather(*(vault.compare_and_set(KEY, expected, v, None) for v in values))
        assert sum(won) == 1
        expected = values[won.index(True)]
        assert await vault.get(KEY) == expected
    assert not await vault.compare_and_set(KEY, value("another"), None, None)
    assert await vault.compare_and_set(KEY, expected, None, None)
    assert await vault.get(KEY) is None


async def test_a_value_that_has_expired_is_absent(vault):
    async def is_gone():
        return await vault.get(KEY) is None

    assert await vault.compare_and_set(KEY, None, value("made-up-brief"), 1)
    await eventually(is_gone)
    assert await vault.compare_and_set(KEY, None, value("made-up-lasting"), None)


async def test_an_earlier_redactor_knows_an_accounts_latest_tokens(vault):
    redactor, tokens = Redactor([]), [f"made/up+token={number:02}" for number in range(20)]
    for token in tokens:
        assert await vault.compare_and_set(KEY, await vault.get(KEY), value(token), None)

    for form in (tokens[-1], tokens[-2], quote_plus(tokens[-1]), tokens[-1].replace("/", "\\/")):
        assert redactor.text(f"a {form} b") == "a [redacted] b"
    assert redactor.text(tokens[0]) == tokens[0]
