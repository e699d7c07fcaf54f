"""Each URL is judged by what the driver would be given."""

import random
from pathlib import Path
from urllib.parse import quote

import pytest
from sqlalchemy import make_url

from sayso.settings import ConfigError
from sayso.settings.environment import read_environment
from sayso.store.engine.engines import postgres_arguments

LOGIN = {"user": "me", "password": "secret-word", "host": "db", "dbname": "sayso"}


def read(url):
    return read_environment({"SAYSO_DATABASE_URL": url}, Path())


def arguments(url):
    """Without those that every URL gets."""
    usual = postgres_arguments(make_url("postgresql://"))
    given = postgres_arguments(make_url(read(url).database_url))
    return {name: str(value) for name, value in given.items() if value != usual.get(name)}


@pytest.mark.parametrize(
    "scheme",
    [
        "postgres",
        "PostgreSQL",
        "postgresql+psycopg",
        "postgresql+psycopg2",
        "postgresql+asyncpg",
        "postgres+pg8000",
        "jdbc:postgresql",
    ],
)
def test_any_drivers_scheme_will_do(scheme):
    assert arguments(f"{scheme}://me:secret-word@db/sayso") == LOGIN


@pytest.mark.parametrize(
    ("options", "given"),
    [
        (
            "sslmode=require&channel_binding=require",
            {"sslmode": "require", "channel_binding": "require"},
        ),
        (
            "sslmode=verify-full&sslrootcert=/etc/ca.pem",
            {"sslmode": "verify-full", "sslrootcert": "/etc/ca.pem"},
        ),
        ("ssl=true", {"sslmode": "require"}),
        ("ssl=verify-full", {"sslmode": "verify-full"}),
        ("ssl=true&sslmode=verify-full", {"sslmode": "verify-full"}),
        ("sslmode=verify-full&ssl=true", {"sslmode": "verify-full"}),
        ("sslmode=prefer&sslmode=require", {"sslmode": "require"}),
        ("pgbouncer=true&connection_limit=1&schema=public", {}),
        ("prepared_statement_cache_size=0", {}),
        ("connect_timeout=30", {"connect_timeout": "30"}),
        ("options=endpoint%3Dep-1", {"options": "endpoint=ep-1"}),
        ("options=-c%20search_path=ours", {"options": "-c search_path=ours"}),
    ],
)
def test_options_reach_the_driver_in_its_own_terms(options, given):
    assert arguments(f"postgres://me:secret-word@db/sayso?{options}") == LOGIN | given


@pytest.mark.parametrize(
    ("rest", "given"),
    [
        ("me@corp:secret-word@db/sayso", LOGIN | {"user": "me@corp"}),
        ("db/sayso?user=me&password=secret-word", LOGIN),
        (
            "db:5432/sayso?user=me@corp",
            {"host": "db", "port": "5432", "dbname": "sayso", "user": "me@corp"},
        ),
        ("db/sayso?user=me&password=a/b@c", LOGIN | {"password": "a/b@c"}),
        ("[::1]:6432/sayso", {"host": "::1", "port": "6432", "dbname": "sayso"}),
        ("a:6432,b/sayso", {"host": "a,b", "port": "6432,5432", "dbname": "sayso"}),
        ("/sayso?host=a:1&host=b:2", {"host": "a,b", "port": "1,2", "dbname": "sayso"}),
        ("/sayso?host=/cloudsql/a:b:c", {"host": "/cloudsql/a:b:c", "dbname": "sayso"}),
        ("%2Frun%2Fpg/sayso", {"host": "/run/pg", "port": "5432", "dbname": "sayso"}),
    ],
)
def test_logins_and_addresses(rest, given):
    assert arguments(f"postgresql://{rest}") == given


def test_any_password_may_be_escaped_and_most_may_be_pasted():
    chance = random.Random(1)
    for _ in range(500):
        password = "".join(chance.choices("aZ9@:/?#[]&=+ é!$,", k=chance.randint(8, 14)))
        forms = [quote(password, safe="")]
        if not {"@", "?", "="} <= {*password}:  # Or else it may hold a whole URL.
            forms.append(password)
        for form in forms:
            url = f"postgres://me:{form}@db/sayso?sslmode=require"
            assert arguments(url) == LOGIN | {"password": password, "sslmode": "require"}, url
            assert password in read(url).secret_values()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:secret-word@db/sayso",
        "host=db user=me password=secret-word",
        "postgresql:/me:secret-word@db/sayso",
        "postgresql://me:secret-word@db:port/sayso",
        "postgresql://me:secret-word/sayso",
        "postgresql://me:secret-word@db/sayso?sslmode",
        "postgresql://me:secret-word%00@db/sayso",
        "postgresql://me:secret-word@[HOST]:5432/sayso",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(ConfigError, match=r"SAYSO_DATABASE_URL.*expected") as refusal:
        read(url).secret_values()
    assert "secret-word" not in str(refusal.value)


def test_sqlite_may_name_a_driver():
    assert read("sqlite+aiosqlite:///a.db").database_url == "sqlite:///a.db"
