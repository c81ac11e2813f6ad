"""An index that a release has stored opens, whole, in every later one.

Each archive holds an index of part of `examples/languages`, and the answers that it gave. Never rebuild one:
when the format changes, migrate in `Folder.open` and add an archive.
"""

import json
import tarfile
from pathlib import Path

import pytest

import cst_search
from cst_indexer.folder.versions import FORMAT
from tests.examples import documents, pairs


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("formats") / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_gives_the_answers_that_it_gave(stored):
    index = cst_search.open(stored / "index")
    for question, answers in json.loads((stored / "answers.json").read_text("utf-8")):
        hits = index.search(**question)
        assert [hit.target for hit in hits] == [target for target, _, _ in answers]
        for hit, (_, score, probability) in zip(hits, answers, strict=True):
            assert (hit.score, hit.probability) == pytest.approx((score, probability), abs=1e-3)


def test_it_can_be_updated(stored):
    sources = {name: documents(name) for name in ("ko", "en")}
    assert cst_search.update(stored / "index", sources, pairs(), force=True).sources["ko"].added == 20
