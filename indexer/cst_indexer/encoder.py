"""A pretrained sentence encoder as one more signal."""

from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from cst_core.arrays import Floats
from cst_indexer.errors import InputError, require

_LONGEST = 4000  # characters: more than an encoder reads, and cheap to tokenise
_IN_USE = Lock()  # the encoder uses every core itself, and its tokeniser cannot be shared


def encoded(name: str | None, titles: list[str], texts: list[str]) -> dict[str, Floats]:
    """The encoder's block, if there is an encoder: unit vectors, and zeros for texts without a word."""
    if not name:
        return {}
    wholes = [f"{title}\n{text}".strip()[:_LONGEST] for title, text in zip(titles, texts, strict=True)]
    with _IN_USE:
        vectors = np.array(_load(name).encode(wholes, normalize_embeddings=True), np.float32)
    vectors[[not any(map(str.isalnum, whole)) for whole in wholes]] = 0
    return {"encoder": vectors}


@cache
def _load(name: str) -> Any:
    library = require("sentence_transformers", extra="encoder")
    try:
        return library.SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(f"The encoder {name!r} cannot be loaded: {error}") from error
