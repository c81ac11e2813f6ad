"""An update writes what changed, and many of them leave the index that one encoding would."""

import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import cst_search
from cst_core.workers import ONE_THREAD
from cst_indexer.building import caching, merging, sampling
from cst_indexer.building.build import assemble
from cst_indexer.building.inputs import Inputs
from cst_indexer.folder.versions import Draft, Folder
from cst_indexer.stores import approximate
from cst_indexer.stores.spaces import folder_store
from cst_query.search.searcher import Searcher
from tests.shops import code, is_right, links, listings

KNOWN = links(range(150))


@pytest.fixture
def path(shops, tmp_path):
    return shutil.copytree(shops.path, tmp_path / "index")


def files(path):
    folder = Folder(path)
    return {file.stat().st_ino: file for file in folder.version_path(folder.live()).iterdir()}


def test_an_update_writes_only_what_changed(path):
    before, sources = files(path), listings(400)
    sources["market"][200]["text"] = "refurbished"
    cst_search.update(path, sources, KNOWN)
    after = files(path)
    for kind in ("model", "documents", "vectors"):
        old, new = (
            {inode for inode, file in each.items() if file.name.startswith(kind)} for each in (before, after)
        )
        assert old <= new and len(new - old) == (kind != "model")
        assert (
            sum(after[inode].stat().st_size for inode in new - old)
            < sum(after[inode].stat().st_size for inode in old) / 5
        )


def test_many_updates_give_what_a_fresh_encoding_gives_in_few_segments(path, tmp_path, monkeypatch):
    rng, everything = np.random.default_rng(0), listings(520)
    sources = {name: rows[:400] for name, rows in everything.items()}
    for night in range(20):
        for name, rows in sources.items():
            rows += everything[name][400 + 6 * night :][:6]
            del rows[rng.integers(150, len(rows))]
            rows[rng.integers(len(rows))]["text"] += " sale"
        cst_search.update(path, sources, KNOWN)
    updated = cst_search.open(path)
    snapshot, collection = updated.searcher.snapshot, Inputs.given(sources, KNOWN).read(ONE_THREAD)

    monkeypatch.setattr("cst_indexer.building.build.train", lambda *_: (snapshot.model, [None, None]))
    encoded = assemble(Draft("fresh", tmp_path), collection, snapshot.settings, ONE_THREAD)
    fresh = cst_search.Index(tmp_path, Searcher(encoded, folder_store, ONE_THREAD))
    for source, read in zip(snapshot.sources, collection.sources, strict=True):
        assert source.take(np.arange(len(source))).to_pylist() == read.table.to_pylist()
        assert list(updated.match(source.name, score="cst")) == list(fresh.match(source.name, score="cst"))
        hits = [*zip(updated.match(source.name, k=1), fresh.match(source.name, k=1), strict=True)]
        assert np.mean([ours.target == theirs.target for ours, theirs in hits]) >= 0.99
        assert np.mean([abs(ours.probability - theirs.probability) for ours, theirs in hits]) < 0.01
    lists = [each.cache.lists for each in snapshot.precomputed.values()]
    stored = [*snapshot.vectors, *(source.documents for source in snapshot.sources), *lists]
    assert max(len(each.segments) for each in stored) <= 4


def test_a_new_word_and_a_new_part_code_are_found_right_after_an_update(path):
    sources = listings(400)
    for name, rows in sources.items():
        rows.append({"id": f"{name[0]}word", "title": "Norda lamp", "text": "slim zyzzogeton", "price": 20})
        rows.append({"id": f"{name[0]}code", "title": "Norda lamp QY-88123Z", "text": "slim", "price": 20})
    cst_search.update(path, sources, KNOWN)
    index = cst_search.open(path)
    for text, target in ("zyzzogeton", "mword"), ("QY-88123Z", "mcode"), ("qy88123z", "mcode"):
        assert index.search("shop", text=text)[0].target == target
    assert [hit.target for hit in index.match("shop", ids=["sword", "scode"], k=1)] == ["mword", "mcode"]


def test_part_codes_outside_the_training_sample_are_found_in_any_segment(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_DOCUMENTS", 100)
    monkeypatch.setattr(merging, "MOST_DOCUMENTS", 256)
    index = cst_search.build(listings(600, coded=1), links(range(60)), path=tmp_path)
    assert len(index.searcher.snapshot.vectors[1].segments) == 3
    assert sum(map(is_right, index.match("shop", k=1))) == 600
    assert [index.search("shop", text=code(n))[0].target for n in range(600)] == [
        b for _, b in links(range(600))
    ]


@pytest.mark.parametrize("paper", [False, True])
def test_three_sources_are_updated_in_every_direction(tmp_path, paper):
    sources = listings(70, coded=1)
    sources["outlet"] = [row | {"id": f"o{row['id'][1:]}"} for row in sources["market"]]
    cst_search.build(
        {name: rows[:60] for name, rows in sources.items()}, KNOWN[:30], path=tmp_path, paper=paper
    )
    cst_search.update(tmp_path, {name: rows[:50] + rows[55:] for name, rows in sources.items()}, KNOWN[:30])
    index = cst_search.open(tmp_path)
    for source, target in permutations(sources, 2):
        assert sum(map(is_right, index.match(source, to=target, k=1))) == 65
        assert len(index.match(source, to=target, k=99, score="cst")) == 65 * 65


def test_an_update_beside_a_faiss_segment_hides_its_deleted_documents(tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "INDEXED_FROM", 100)
    monkeypatch.setattr(approximate, "NARROW", 10)
    for name in ("ANSWERING", "ANSWERING_DENSE", "PRECOMPUTING"):
        monkeypatch.setattr(approximate, name, replace(getattr(approximate, name), exact_up_to=10))
    cst_search.build(listings(500, coded=1), KNOWN, path=tmp_path)
    cst_search.update(
        tmp_path, {name: rows[:450] + rows[470:] for name, rows in listings(510, coded=1).items()}, KNOWN
    )
    index = cst_search.open(tmp_path)
    assert [
        bool(each.content.spaces["cst"].faiss) for each in index.searcher.snapshot.vectors[1].segments
    ] == [
        True,
        False,
    ]
    assert sum(map(is_right, index.match("shop", k=1))) == 490
    assert [index.search("shop", text=code(number))[0].target for number in (480, 505)] == ["m0480", "m0505"]
    assert not any("m0450" <= hit.target < "m0470" for hit in index.match("shop", score="cst"))


def test_a_search_by_id_finds_what_the_cache_of_a_large_index_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "INDEXED_FROM", 100)
    monkeypatch.setattr(caching, "_depth", lambda *_: 16)
    index = cst_search.build(listings(400), KNOWN, path=tmp_path)
    ids, ranker = [f"s{number:04}" for number in range(300, 320)], index.searcher.ranker("shop")
    searched = [hit.target for id in ids for hit in index.search("shop", id=id)]
    cached = [hit.target for hit in index.match("shop", ids=ids, k=10)]
    ranker.pipeline = replace(ranker.pipeline, queries=replace(ranker.pipeline.queries, cache=None))
    assert searched == [hit.target for hit in index.match("shop", ids=ids, k=10)] != cached


def test_links_that_go_with_their_documents_do_not_stop_an_update(path):
    sources = listings(400)
    with pytest.raises(cst_search.CstError, match="links have shrunk from 150 to 100"):
        cst_search.update(path, sources, KNOWN[50:])
    del sources["market"][:50]
    assert cst_search.update(path, sources, KNOWN[50:]).links == 100


def test_a_column_may_come_and_go(path):
    sources = listings(400)
    market = [
        {"stock": "7", **{key: row[key] for key in ("id", "title", "text")}} for row in sources["market"]
    ]
    assert cst_search.update(path, sources | {"market": market}, KNOWN).sources["market"].changed == 400
    hit = cst_search.open(path).search("shop", id="s0001", filter="stock>5")[0]
    assert (hit.target, hit.fields) == ("m0001", {"stock": "7"})
