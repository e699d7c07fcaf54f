import aiohttp
import pytest

from sayso.domain.directory import ChannelNotFound, LookupFailed
from sayso.redaction import Redactor
from sayso.settings import load_settings
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.client.installation import identify
from sayso_handlers.slack.inbound.directory import SlackDirectory
from sayso_handlers.standins.slack import Error
from tests.support.team import ANA, OPS


@pytest.fixture
async def directory(office):
    settings = load_settings(office.folder / "sayso.toml", office.environment())
    async with aiohttp.ClientSession() as session:
        api = SlackApi(session, office.slack.bot_token, office.slack.api_url)
        yield SlackDirectory(api, await identify(api, settings), Redactor(()))


def calls_of(office, method):
    return len([each for each in office.slack.calls if each.method == method])


async def test_answers_are_kept_unless_a_fresh_one_is_wanted(office, directory):
    assert directory.person_to_hand(ANA) is None
    for fresh in (False, False, True):
        assert await directory.person(ANA, fresh=fresh) == directory.person_to_hand(ANA)
        assert ANA in await directory.members_of(OPS, fresh=fresh)
    assert calls_of(office, "users.info") == calls_of(office, "conversations.members") == 2


async def test_a_person_is_forgotten_when_a_fresh_look_up_fails(office, directory):
    await directory.person(ANA)
    office.slack.fail("users.info", Error("user_not_found"))
    with pytest.raises(LookupFailed):
        await directory.person(ANA, fresh=True)
    assert directory.person_to_hand(ANA) is None


async def test_a_channel_that_is_not_there_is_told_from_other_failures(office, directory):
    with pytest.raises(ChannelNotFound):
        await directory.members_of("C0NOWHERE")
    office.slack.fail("conversations.members", Error("access_denied"))
    with pytest.raises(LookupFailed) as caught:
        await directory.members_of(OPS)
    assert not isinstance(caught.value, ChannelNotFound)
