"""A FAISS index that stays a mapped file until it is searched."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cst_core.arrays import Floats


@dataclass(frozen=True, eq=False)
class FaissIndex:
    serialised: np.ndarray  # the bytes that `faiss.write_index` writes

    @classmethod
    def of(cls, index: Any) -> "FaissIndex":
        import faiss

        return cls(faiss.serialize_index(index))

    @classmethod
    def flat(cls, vectors: Floats) -> "FaissIndex":
        import faiss

        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return cls.of(index)

    @cached_property
    def index(self) -> Any:
        import faiss

        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self.serialised), self.serialised.size))


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Workers share out the blocks instead. OpenMP keeps this setting per calling thread."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
