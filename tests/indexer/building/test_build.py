import codecs
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import issparse

import cst_search
from cst_core.retrieval.segments import positions
from cst_core.retrieval.vectors import Dense
from cst_indexer.building import sampling
from cst_indexer.model import Batch
from cst_indexer.stores import approximate
from cst_search import InputError
from tests.examples import JARGON, LANGUAGES, documents, pairs
from tests.shared_data import DATA, needs_data


def sources():
    return {name: documents(name) for name in ("ko", "en")}


def accuracy(hits, truth):
    best = {hit.query: hit.target for hit in hits if hit.rank == 1}
    return np.mean([best.get(query) == target for query, target in truth])


@pytest.mark.parametrize("paper", [False, True])
def test_one_seed_gives_one_result_at_any_thread_count(tmp_path, paper):
    one, two = (
        cst_search.build(sources(), pairs(), path=tmp_path / str(n), threads=n, paper=paper) for n in (1, 2)
    )
    for score in ("combined", "cst", "blda"):
        assert list(one.match("ko", score=score)) == list(two.match("ko", score=score))


def test_the_order_of_the_rows_changes_nothing(languages, tmp_path):
    backwards = {name: rows[::-1] for name, rows in sources().items()}
    assert list(cst_search.build(backwards, pairs()[::-1], path=tmp_path).match("ko")) == list(
        languages.match("ko")
    )


def test_without_links_it_starts_from_shared_words(tmp_path):
    english = documents("en")
    halves = {
        "early": [{"id": f"early-{row['id']}", "text": row["text"][:150]} for row in english],
        "late": [{"id": f"late-{row['id']}", "text": row["text"][70:]} for row in english],
    }
    truth = [(f"early-{row['id']}", f"late-{row['id']}") for row in english]
    assert accuracy(cst_search.build(halves, path=tmp_path).match("early"), truth) >= 0.95


def test_without_links_or_shared_words_it_says_so(tmp_path):
    with pytest.raises(InputError, match="too little"):
        cst_search.build({"ko": documents("ko"), "en": scrambled(documents("en"))}, path=tmp_path)


def scrambled(rows):
    """A third language: English in another alphabet."""
    alphabet = str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789", "ႠႡႢႣႤႥႦႧႨႩႪႫႬႭႮႯႰႱႲႳႴႵႶႷႸႹ٠١٢٣٤٥٦٧٨٩")
    return [
        {
            "id": f"x{row['id']}",
            "text": codecs.encode(f"{row['title']} {row['text']}".lower(), "rot13").translate(alphabet),
        }
        for row in rows
    ]


def test_two_sources_are_matched_through_a_third(tmp_path):
    links = tmp_path / "links.tsv"
    links.write_text("en\txx\n" + "".join(f"{row['id']}\tx{row['id']}\n" for row in documents("en")[:45]))
    three = sources() | {"xx": scrambled(documents("en"))}
    index = cst_search.build(three, [LANGUAGES / "links.tsv", links], path=tmp_path / "index")
    truth = [(ko, f"x{en}") for ko, en in pairs(LANGUAGES / "heldout.tsv")]
    assert accuracy(index.match("ko", to="xx"), truth) >= 0.5
    assert not any(hit.known for hit in index.match("xx", to="ko"))
    with pytest.raises(InputError, match="--to: en, xx"):
        index.match("ko")


def test_documents_outside_the_training_sample_are_embedded_like_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_DOCUMENTS", 50)
    index = cst_search.build(sources(), pairs(), path=tmp_path, ignore_column=["subject", "year"])
    assert accuracy(index.match("ko"), pairs()) == 1
    for row in documents("ko"):
        by_id = index.search("ko", id=row["id"], score="blda", k=2)
        by_text = index.search("ko", text=f"{row['title']} {row['text']}", score="blda", k=2)
        assert [hit.score for hit in by_id] == [hit.score for hit in by_text]


def test_a_document_is_encoded_alike_alone_and_in_a_batch(languages):
    snapshot, row = languages.searcher.snapshot, np.array([5])
    model = snapshot.model
    records = model.records(1, Batch.of(snapshot.sources[1], row, model.evidence[1]))
    for key, vectors in model.encode(1, records).items():
        stored = snapshot.spaces[1][key].vectors.vectors(row)
        assert {name: arrays(each) for name, each in vectors.items()} == {
            name: arrays(each) for name, each in stored.items()
        }


def arrays(vector):
    if isinstance(vector, Dense):
        return vector.floats().tobytes()
    return (vector.indices.tolist(), vector.data.tolist()) if issparse(vector) else vector.tobytes()


def test_a_cell_of_six_megabytes_and_one_word_100_000_times_are_kept_and_found(tmp_path):
    texts = ["red fox", "echo " * 100_000, "blue whale " * 550_000 + "narwhal", "green frog"]
    (tmp_path / "long.csv").write_text("id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts)))
    short = [{"id": f"s{n}", "text": text[:10]} for n, text in enumerate(texts)]
    index = cst_search.build({"short": short, "long": tmp_path / "long.csv"}, path=tmp_path / "index")
    assert index.searcher.snapshot.sources[1].values("text", [2]) == [texts[2]]
    assert index.search("short", text="narwhal")[0].target == "2"
    assert [hit.target for hit in index.match("short", k=1)] == ["0", "1", "2", "3"]
    assert all(
        np.isfinite(hit.score)
        for score in ("combined", "cst", "blda")
        for hit in index.match("long", score=score)
    )


def test_a_sample_keeps_both_ends_of_the_links(monkeypatch):
    from cst_core.corpus import Links

    monkeypatch.setattr(sampling, "MOST_DOCUMENTS", 100)
    matches = np.stack([np.arange(500), np.arange(500)[::-1] * 2], axis=1)
    rows = sampling.training_rows([1000, 1000], [Links((0, 1), matches)], seed=0)
    places = [positions(each, 1000) for each in rows]
    assert [len(each) for each in rows] == [100, 100]
    assert len(sampling.renumbered(Links((0, 1), matches), places).matches) >= 80


def test_frames_give_the_index_that_files_give(jargon, tmp_path):
    import pandas
    import polars

    frames = {
        "papers": pandas.read_csv(JARGON / "papers.csv"),
        "patents": polars.read_csv(JARGON / "patents.csv"),
    }
    index = cst_search.build(frames, pandas.read_csv(JARGON / "links.tsv", sep="\t"), path=tmp_path)
    assert index.match("papers").to_arrow() == jargon.match("papers").to_arrow()


@needs_data
def test_shop_listings_as_their_authors_saved_them_need_no_options(tmp_path):
    saved = DATA / "as-saved"
    header, *lines = (saved / "abt_buy_perfectMapping.csv").read_text().splitlines()
    (tmp_path / "links.csv").write_text("\n".join([header, *lines[:400]]))
    index = cst_search.build(
        [saved / "Abt.csv", saved / "Buy.csv"], tmp_path / "links.csv", path=tmp_path / "shop"
    )
    assert accuracy(index.match("Abt", k=1), [line.split(",") for line in lines[400:]]) >= 0.85


def test_a_large_collection_takes_the_approximate_path_to_the_same_best_hits(
    languages, tmp_path, monkeypatch
):
    monkeypatch.setattr(approximate, "INDEXED_FROM", 10)
    monkeypatch.setattr(approximate, "NARROW", 10)
    for name in ("ANSWERING", "ANSWERING_DENSE", "PRECOMPUTING"):
        monkeypatch.setattr(approximate, name, replace(getattr(approximate, name), exact_up_to=10))
    index = cst_search.build(sources(), pairs(), path=tmp_path)
    (segment,) = index.searcher.snapshot.vectors[0].segments
    assert all(space.faiss for space in segment.content.spaces.values())
    for score in ("combined", "blda"):
        found, exact = (
            [hit.target for hit in each.match("ko", k=1, score=score)] for each in (index, languages)
        )
        assert found == exact
