import pytest

from tests.support.team import Team


@pytest.fixture
async def office(tmp_path):
    """A team whose bot is not running."""
    async with Team(tmp_path) as team:
        yield team
        team.assert_well_behaved()
