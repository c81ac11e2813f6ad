"""`cst serve` as its users start it, on a free port."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "serve.md"


@contextmanager
def serving(index, *options, open_files=None):
    """A client of the server, which must not complain while it runs. `client.process` is the server."""
    command = [sys.executable, "-m", "cst_search", "serve", index, "--port", "0", *options]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            url = re.search(r"at (http://127\.0\.0\.1:\d+)", said)
            assert url, said
            with httpx.Client(base_url=url[1], trust_env=False, timeout=60) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
        complaints = process.stderr.read()
        assert not complaints, complaints


def wait_until(condition):
    for _ in range(1_200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def run_examples(client, wanted):
    """What the manual's `curl` commands for these endpoints print."""
    commands = re.findall(rf"^curl localhost:8000/(?:{wanted}).*", MANUAL.read_text("utf-8"), re.MULTILINE)
    here = f"--fail-with-body --noproxy '*' {client.base_url.netloc.decode()}"
    return [
        subprocess.run(
            command.replace("localhost:8000", here), shell=True, check=True, capture_output=True
        ).stdout
        for command in commands
    ]
