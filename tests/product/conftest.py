import pytest

from tests.support.team import Team


@pytest.fixture
async def office(tmp_path, database_url):
    """A team whose bot has yet to be started."""
    async with Team(tmp_path, database_url) as team:
        yield team
        team.assert_well_behaved()


@pytest.fixture
async def team(office):
    await office.start()
    return office
