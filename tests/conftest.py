"""The fixtures that every folder uses, and the rule that parts the quick suite from the slow."""

import gc
import os
from pathlib import Path

import pytest

from tests.support.pgbouncer import find_pgbouncer
from tests.support.postgres import Postgres, find_programs
from tests.support.team import Team

DATABASES = ["sqlite", "postgres"]
_PRODUCT = Path(__file__).with_name("product")
_NEED_A_PROGRAM = {"postgres_installed", "window"}  # The fixtures for PostgreSQL and Chromium.
_LONGEST = ("test_promises.py", "test_packaging.py")


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=DATABASES,
        default="sqlite",
        help="For the tests that do not name their own with the `databases` mark.",
    )
    parser.addoption(
        "--quick",
        action="store_true",
        help="Leave out the slow tests, unless tests are picked by a path, -k or -m.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "databases(*names): run on each of these, or on both")
    config.addinivalue_line("markers", "slow: for `make test-slow`, and not `make test`")
    config.addinivalue_line("markers", "quick: in tests/product, stands for its feature")
    option = config.option
    if option.quick and not (option.file_or_dir or option.keyword or option.markexpr):
        option.markexpr = "not slow"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports leave next to no garbage, and looking for it doubles their time in every worker."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_itemcollected(item):
    """A test is slow if it is marked so, or for one of these reasons. Any other is quick."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if (
        parameters.get("database_kind") == "postgres"
        or _NEED_A_PROGRAM.intersection(item.fixturenames)
        or (_PRODUCT in item.path.parents and not item.get_closest_marker("quick"))
    ):
        item.add_marker("slow")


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


def require(name, found):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


@pytest.fixture(scope="session")
def postgres_installed():
    require("PostgreSQL", find_programs())


@pytest.fixture(scope="session")
def pgbouncer_installed(postgres_installed):
    require("PgBouncer", find_pgbouncer())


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
