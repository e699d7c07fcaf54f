"""A PostgreSQL server of the tests' own, in a temporary folder."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from sqlalchemy import NullPool, create_engine, text


def find_programs():
    """The folder of `initdb` and `pg_ctl`, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


SERVER_USER = "nobody" if os.geteuid() == 0 else None  # Database servers will not run as root.


def server_folder(name):
    folder = Path(tempfile.mkdtemp(prefix=f"sayso-{name}-"))
    if SERVER_USER:
        shutil.chown(folder, SERVER_USER)
    return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, *, durable=False):
        self._programs = find_programs()
        self._durable = durable

    def __enter__(self):
        self._folder, self.port = server_folder("postgres"), free_port()
        self._run(
            "initdb",
            "--username=sayso",
            "--auth=trust",
            "--no-sync",
            "--encoding=UTF8",
            "--no-locale",
        )
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self._durable else 'off'}"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        """Returns its URL."""
        name, server = f"sayso_{secrets.token_hex(6)}", f"postgresql://sayso@127.0.0.1:{self.port}"
        admin = create_engine(
            f"{server}/postgres", isolation_level="AUTOCOMMIT", poolclass=NullPool
        )
        with admin.connect() as connection:
            connection.execute(text(f"CREATE DATABASE {name}"))
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        ran = subprocess.run(
            command, cwd=self._folder, user=SERVER_USER, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
