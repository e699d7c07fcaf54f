"""A PgBouncer of the tests' own, in front of their PostgreSQL."""

import asyncio
import os
import shutil
import subprocess
from contextlib import suppress

import psycopg
from sqlalchemy import make_url

from tests.support.postgres import SERVER_USER, free_port, server_folder
from tests.support.process import eventually

MODES = ["session", "transaction"]
PASSWORD = "p@ss:w/o?r#d [1] 100% é"
_SELF_SIGN = (
    "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate"
    " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
)


def find_pgbouncer():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


class PgBouncer:
    """It has PgBouncer's defaults but for `settings`, and asks for `PASSWORD`."""

    def __init__(self, postgres, mode, **settings):
        self._postgres = postgres
        self._settings = {"pool_mode": mode, **settings}

    async def __aenter__(self):
        self._folder, self.port = server_folder("pgbouncer"), free_port()
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_file": "users",
            "admin_users": "sayso",
            **self._settings,
        }
        if "client_tls_sslmode" in settings:
            self.certificate = self._folder / "certificate"
            subprocess.run(_SELF_SIGN.split(), cwd=self._folder, user=SERVER_USER, check=True)
            settings |= {"client_tls_key_file": "key", "client_tls_cert_file": "certificate"}
        lines = ["[databases]", f"* = host=127.0.0.1 port={self._postgres.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self._folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (self._folder / "users").write_text(f'"sayso" "{PASSWORD}"\n', encoding="utf-8")
        await self.start()
        return self

    async def __aexit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    async def start(self):
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [find_pgbouncer(), "pgbouncer.ini"], cwd=self._folder, user=SERVER_USER, stderr=log
            )
        await eventually(self._answers)

    def stop(self):
        """As in a crash."""
        self._process.kill()
        self._process.wait()

    def url_for(self, direct_url):
        """The same database, through the pooler."""
        url = make_url(direct_url).set(port=self.port, password=PASSWORD)
        return url.render_as_string(hide_password=False)

    async def command(self, words):
        """For its console, such as PAUSE or RESUME."""

        def send():
            where = {"host": "127.0.0.1", "port": self.port, "dbname": "pgbouncer"}
            with psycopg.connect(**where, user="sayso", password=PASSWORD, autocommit=True) as link:
                link.execute(words)

        await asyncio.to_thread(send)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    async def _answers(self):
        assert self._process.poll() is None, self.log
        with suppress(psycopg.OperationalError):
            await self.command("SHOW VERSION")
            return True
        return False
