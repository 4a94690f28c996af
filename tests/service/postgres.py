"""A real PostgreSQL server on a socket of its own, which listens on no port."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __enter__(self):
        path = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]])
        self._programs = Path(shutil.which("initdb", path=path) or pytest.skip("needs PostgreSQL")).parent
        self._folder, self._databases = tempfile.mkdtemp(), 0
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C")
        self.start()
        return self

    def __exit__(self, *error):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self, *settings):
        options = " -c ".join([f"-k {self._folder}", "listen_addresses=", "fsync=off", *settings])
        self._run("pg_ctl", "start", f"--log={self._folder}/log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def new_database(self):
        """Returns its URL."""
        self._databases += 1
        execute(self._url("postgres"), f"CREATE DATABASE test{self._databases}")
        return self._url(f"test{self._databases}")

    def _url(self, name):
        return f"postgresql://test@/{name}?host={self._folder}"

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, f"--pgdata={self._folder}/data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=check, stdout=subprocess.DEVNULL)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
