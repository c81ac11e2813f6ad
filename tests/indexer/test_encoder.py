"""The encoder as a signal. A stand-in takes the place of the download: it knows the example's true pairs."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import cst_search
from cst_indexer import encoder
from tests.examples import LANGUAGES, documents, pairs

TRUTH = pairs() + pairs(LANGUAGES / "heldout.tsv")


class Bilingual:
    def __init__(self, name):
        titles = {row["id"]: row["title"] for row in documents("ko") + documents("en")}
        self.meanings = {titles[id]: number for number, pair in enumerate(TRUTH) for id in pair}

    def encode(self, texts, normalize_embeddings):
        return np.eye(len(TRUTH))[[self.meanings.get(text.partition("\n")[0], 0) for text in texts]]


@pytest.fixture
def sources():
    encoder._load.cache_clear()
    return {name: [*documents(name), {"id": f"{name}-blank", "text": "!!!"}] for name in ("ko", "en")}


def test_an_encoder_bridges_scripts_without_any_link(sources, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Bilingual))
    index = cst_search.build(sources, path=tmp_path, encoder="bilingual")
    assert {(hit.query, hit.target) for hit in index.match("ko", k=1)} == set(TRUTH)
    best = index.search("ko", text="토성")[0]
    assert best.title == "Saturn"
    assert index.explain("ko", target=best.target, text="토성").terms[0].name == "encoder"


def test_without_the_extra_it_says_how_to_get_it(sources, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(cst_search.CstError, match=r"pip install '\.\[encoder\]'"):
        cst_search.build(sources, pairs(), path=tmp_path, encoder="bilingual")
