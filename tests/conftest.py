import secrets

import pytest
from sqlalchemy import NullPool, create_engine, make_url, text


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", metavar="URL", help="Use a new database on this server for each test."
    )


@pytest.fixture
def database_url(request, tmp_path):
    if not (server := request.config.getoption("postgres")):
        yield f"sqlite:///{tmp_path}/sayso.db"
        return
    name = f"sayso_test_{secrets.token_hex(6)}"
    with create_engine(server, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as admin:
        admin.execute(text(f"CREATE DATABASE {name}"))
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        admin.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
