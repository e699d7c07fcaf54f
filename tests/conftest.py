import gc
import os

import pytest

from tests.support.postgres import Postgres, find_programs
from tests.support.team import Team

DATABASES = ["sqlite", "postgres"]
_LONGEST = ("test_promises.py", "test_packaging.py")


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=DATABASES,
        default="sqlite",
        help="For the tests that do not name their own with the `databases` mark.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "databases(*names): run on each of these, or on both")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports leave next to no garbage, and looking for it doubles their time in every worker."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """The longest go first. Begun late, one would run on alone while the other cores idle."""
    items.sort(key=lambda item: item.path.name not in _LONGEST)


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("databases")
    if mark and "database_kind" in metafunc.fixturenames:
        metafunc.parametrize("database_kind", mark.args or DATABASES)


@pytest.fixture
def database_kind(request):
    return request.config.getoption("database")


@pytest.fixture(scope="session")
def postgres_installed():
    if find_programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")


@pytest.fixture(scope="session")
def postgres(postgres_installed):
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(request, database_kind, tmp_path):
    if database_kind == "sqlite":
        return f"sqlite:///{tmp_path}/sayso.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def office(tmp_path):
    """A team on SQLite whose bot is not running."""
    async with Team(tmp_path) as team:
        yield team
        team.assert_well_behaved()
