"""Timing calls and whole processes."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

THREADS = 2


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gib: float  # resident, mapped files included
    private_gib: float  # mapped files aside


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(work: Callable[[Any], Any], inputs: Iterable[Any]) -> float:
    return 1000 * statistics.median(seconds(lambda each=each: work(each)) for each in inputs)


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def cst(*arguments: object) -> Cost:
    """Run a command as a user does. Its memory is read from Linux's /proc every 20 ms."""
    peaks, start = {"VmHWM": 0, "RssAnon": 0}, time.perf_counter()
    with TemporaryFile("w+") as said:
        process = subprocess.Popen(
            [sys.executable, "-m", "cst_search", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=said
        )
        while process.poll() is None:
            for name, size in re.findall(
                r"(VmHWM|RssAnon):\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peaks[name] = max(peaks[name], int(size))
            time.sleep(0.02)
        if process.returncode:
            said.seek(0)
            raise SystemExit(said.read())
    return Cost(time.perf_counter() - start, peaks["VmHWM"] / 2**20, peaks["RssAnon"] / 2**20)


def bytes_on_disk(folder: Path) -> int:
    """A file that versions share counts once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values())
