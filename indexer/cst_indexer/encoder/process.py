"""The process that holds torch. Its OpenMP runtime and FAISS's crash each other on macOS."""

import json
import os
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np

from cst_core.arrays import Floats
from cst_indexer.encoder.exported import Role
from cst_indexer.errors import CstError, InputError, missing_extra


class TorchProcess:
    """Calls the methods of a `TorchEncoder` in a child, with one line of JSON for each call and answer."""

    def __init__(self, name: str) -> None:
        if not find_spec("sentence_transformers"):
            raise missing_extra("encoder")
        self._name, self._lock = name, Lock()
        self._child: Any = None

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        return np.array(self.call("encode", texts, role), np.float32)

    def call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if self._child is None:
                self._start()
            try:
                return self._exchange([method, *arguments])
            except BaseException:
                self.close()  # or the next call would read this one's answer
                raise

    def close(self) -> None:
        if self._child:
            self._child = None
            self._stop()

    def _start(self) -> None:
        # Not multiprocessing: its child would import the user's script, and FAISS with it.
        command = [sys.executable, "-P", "-m", "cst_indexer.encoder.torch_encoder", self._name]
        # Threads that spin while they wait make torch many times slower on a busy machine.
        pipe, environment = subprocess.PIPE, {"OMP_WAIT_POLICY": "PASSIVE", **os.environ}
        self._child = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=environment
        )
        self._stop = weakref.finalize(self, _end, self._child)

    def _exchange(self, request: list[Any]) -> Any:
        with suppress(OSError):  # a child that has ended may have said why
            print(json.dumps(request), file=self._child.stdin, flush=True)
        for line in self._child.stdout:
            match json.loads(line):
                case {"result": result}:
                    return result
                case {"unloadable": cause}:
                    raise InputError(f"The encoder {self._name!r} cannot be loaded: {cause}")
                case {"errno": number, "error": cause} if number:
                    raise OSError(number, cause)
                case {"error": cause}:
                    raise CstError(f"The encoder {self._name!r} failed: {cause}")
        raise CstError(
            f"The encoder {self._name!r} stopped with code {self._child.wait()}. Memory may have run out; "
            'if not, see whether python -c "import sentence_transformers" works.'
        )


def _end(child: subprocess.Popen[str]) -> None:
    with suppress(OSError), child:
        child.kill()
