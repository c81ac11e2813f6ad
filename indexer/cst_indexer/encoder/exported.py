"""A model as an 8-bit ONNX graph and its tokenizer, which run without torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from cst_core.arrays import Floats
from cst_indexer.errors import require

Role = Literal["query", "passage"]

GRAPH, TOKENIZER, PROMPTS = "model.onnx", "tokenizer.json", "prompts.json"


class ExportedEncoder:
    """It works in the thread that calls it, and any number may do so at once."""

    def __init__(self, folder: Path) -> None:
        runtime = require("onnxruntime", extra="encoder")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = runtime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        self._tokenizer = require("tokenizers", extra="encoder").Tokenizer.from_file(str(folder / TOKENIZER))
        self._prompts = json.loads((folder / PROMPTS).read_bytes())

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        # One text at a time: nothing is padded, and a batch would share the scale of its 8-bit activations.
        tokens = (self._tokenizer.encode(self._prompts[role] + text).ids for text in texts)
        return np.concatenate(
            [self._session.run(None, {"ids": np.array([ids], np.int64)})[0] for ids in tokens]
        )
