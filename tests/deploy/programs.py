"""Runs the programs that the deployment files configure, on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.server import PATIENCE, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"


def find(program):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(program, path=path) or pytest.skip(f"needs {program}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, port, log):
    """Yields a client of the program once it listens."""

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        wait_until(listens, f"{command[0]} to listen")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as client:
            yield client
    finally:
        process.terminate()
        process.wait(PATIENCE)
