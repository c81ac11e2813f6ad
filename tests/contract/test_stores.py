"""Every store finds the same hits: FAISS, Elasticsearch and OpenSearch."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import cst_search
from cst_core.retrieval.store import Scope
from cst_core.workers import ONE_THREAD
from cst_indexer.folder.versions import Folder
from cst_indexer.rankers import SCORES, ranker_for
from cst_indexer.servers import layout
from cst_indexer.servers.dialects import DIALECTS
from cst_indexer.servers.publishing import publish
from cst_indexer.servers.store import store_for
from cst_indexer.sources.filters import Condition, meeting
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.searcher import Searcher
from tests.contract.servers import ENGINES, new_alias
from tests.examples import LANGUAGES, cst, cst_rows, documents, pairs

LONG = "é" * 20_000


def awkward(number, row):
    """Fields whose names, types and values a server would trip over."""
    return row | {
        "source": f"desk {number % 3}",
        "price.net": ["$1,299.00", "n/a", "-0", "7.5", "0"][number % 5],
        "price": "high",
        "day": ["2020-01-31", "2021-12", "2022-06-01 01:00+02:00", None][number % 4],
        "tags": [[], ["a"], ["a", "b"]][number % 3],
        "note": [LONG + "x", LONG + "y", "Ünï cödé", "\U0001f600", "\uff21"][number % 5],
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three sources, with twins, a blank document, and a `year` that is text in one of them."""
    english = [awkward(number, row) for number, row in enumerate(documents("en"))]
    twins = [english[0] | {"id": f"twin {number}/?"} for number in range(3)]
    copies = [{"id": f"copy-{row['id']}", "text": row["text"], "year": "MMXX"} for row in english[::2]]
    sources = {
        "ko": documents("ko"),
        "en": [*english, *twins, {"id": "blank", "text": "!!!"}],
        "en v1.0": copies,
    }
    links = tmp_path_factory.mktemp("links") / "copies.tsv"
    links.write_text("".join(f"{row['id'][5:]}\t{row['id']}\n" for row in copies[:20]))
    path = tmp_path_factory.mktemp("awkward")
    cst_search.build(sources, [LANGUAGES / "links.tsv", links], path=path)
    return Folder(path)


@contextmanager
def published(folder, engine, shards=1):
    with new_alias(engine) as alias:
        publish(folder, alias.server, ONE_THREAD, shards)
        yield alias


@pytest.fixture(scope="module")
def served(folder, engine):
    with published(folder, engine) as alias:
        yield alias


@pytest.fixture(scope="module", params=["faiss", *ENGINES])
def searcher(request, folder):
    snapshot = folder.open()
    if request.param == "faiss":
        yield Searcher(snapshot, store_for(snapshot, None), ONE_THREAD)
        return
    with published(folder, request.param, shards=2) as alias:
        yield Searcher(snapshot, store_for(snapshot, alias.server), ONE_THREAD)


def scanned(space, queries, count, k, scope):
    """The best k, by scoring every pair."""
    rows = np.tile(np.where(scope.allowed, np.arange(len(space.source)), -1).astype(np.int32), (count, 1))
    if scope.blocks:
        rows[scope.blocks[0][:, None] != scope.blocks[1]] = -1
    return space.vectors.score(queries, rows).best(k)


def found(searcher, **options):
    return Matcher(searcher, Options("ko", "en", **options)).by_id(["ko-101"])


@pytest.mark.parametrize("score", SCORES)
def test_the_best_hits_are_those_of_a_full_scan(searcher, score):
    for names in searcher.snapshot.directions:
        ranker = searcher.ranker(*names, score)
        space, rows = ranker.space, np.flatnonzero(ranker.own_space.eligible)[:4].astype(np.int32)
        queries, thirds = ranker.vectors(ranker.by_id(rows)), np.arange(len(space.source), dtype=np.int32) % 3
        for scope in (
            Scope(space.eligible),
            Scope(space.eligible & (thirds > 0)),
            Scope(space.eligible, blocks=(np.int32([2, 0, -2, 2]), thirds)),
        ):
            top, wanted = ranker.store.top(queries, 4, 5, scope), scanned(space, queries, 4, 5, scope)
            np.testing.assert_array_equal(top.rows, wanted.rows)
            np.testing.assert_array_equal(top.scores, wanted.scores)


@pytest.mark.parametrize("score", SCORES)
def test_the_largest_k_gives_every_target_but_the_blank_one(searcher, score):
    targets = [hit.target for hit in found(searcher, score=score, k=10_000)]
    assert len(targets) == len(set(targets)) == 63
    assert "blank" not in targets


def test_ties_go_to_the_lower_id(searcher):
    original = documents("en")[0]
    hits = Matcher(searcher, Options("en v1.0", "en", k=3, score="blda")).by_text([original["text"]])
    assert [hit.target for hit in hits] == [original["id"], "twin 0/?", "twin 1/?"]


FILTERS = {
    "subject=sport": lambda row: row["subject"] == "sport",
    "year>=2020": lambda row: row["year"] >= 2020,
    "source=desk 1": lambda row: row["source"] == "desk 1",
    "price.net>7.5": lambda row: row["price.net"] == "$1,299.00",
    "price.net=0": lambda row: row["price.net"] in ("0", "-0"),
    "price.net!=7.5": lambda row: row["price.net"] != "7.5",
    "day<2022": lambda row: row["day"] in ("2020-01-31", "2021-12"),
    "day=2022-05-31": lambda row: row["day"] == "2022-06-01 01:00+02:00",
    "day!=2021": lambda row: row["day"] != "2021-12",
    "day<=2020": lambda row: row["day"] == "2020-01-31",
    "day>2021": lambda row: row["day"] == "2022-06-01 01:00+02:00",
    "tags=b": lambda row: "b" in row["tags"],
    "tags!=a": lambda row: not row["tags"],
    "note>\uff21": lambda row: row["note"] == "\U0001f600",
    f"note={LONG}y": lambda row: row["note"] == f"{LONG}y",
    "id<en-3": lambda row: row["id"] < "en-3",
    "subject=*": lambda row: False,
}


def test_filters_apply_before_the_cut(searcher):
    rows = {row["id"]: awkward(number, row) for number, row in enumerate(documents("en"))}
    everything = [hit for hit in found(searcher, k=100) if hit.target in rows]
    for expression, meets in FILTERS.items():
        hits = found(searcher, k=4, filters=[expression, "id<twin"])
        wanted = [hit for hit in everything if meets(rows[hit.target])][:4]
        assert [(hit.target, hit.probability) for hit in hits] == [
            (hit.target, hit.probability) for hit in wanted
        ], expression[:30]


def test_a_field_may_have_another_type_in_each_source(searcher):
    hits = Matcher(searcher, Options("en", "en v1.0", filters=["year=MMXX"])).by_id([pairs()[0][1]])
    assert len(hits) == 10


@pytest.mark.parametrize("score", SCORES)
def test_the_commands_print_the_same_with_a_server(folder, served, score):
    for command in (
        ("match", folder.path, "--from", "ko", "--to", "en", "-k", 3),
        ("match", folder.path, "--from", "en", "--to", "ko", "--same", "subject", "--filter", "year<2020"),
        ("search", folder.path, "--from", "ko", "--to", "en", "--text", documents("ko")[1]["text"]),
    ):
        local = cst_rows(*command, "--score", score)
        assert local
        assert cst_rows(*command, "--score", score, *served.options) == local


def test_large_collections_take_candidates_from_graphs_and_score_them_exactly(folder, engine, monkeypatch):
    monkeypatch.setattr(layout, "EXACT_UP_TO", 20)
    snapshot = folder.open()
    with published(folder, engine, shards=2) as alias:
        for score in SCORES:
            ranker = ranker_for(snapshot, score, 0, 1, None, store_for(snapshot, alias.server))
            space, query = ranker.space, ranker.vectors(ranker.by_id(np.int32([3])))
            for operator, approximate in (("!=", True), ("=", False)):
                conditions = (Condition("subject", operator, "sport"),)
                scope = Scope(meeting(conditions, space.source, space.eligible), conditions)
                (request,) = ranker.store.builder.requests(query, 1, 5, scope)
                assert ("rescore" in request.body) == approximate
                theirs = ranker.store.stores.answers([request], 5)
                np.testing.assert_allclose(
                    theirs.scores, scanned(space, query, 1, 5, scope).scores, atol=1e-3
                )


def test_a_model_without_a_latent_space_offers_its_topics_to_knn_queries(folder, engine, monkeypatch):
    monkeypatch.setattr(layout, "LATENT", "none")
    with published(folder, engine) as alias:
        knn = alias.document("ko", "ko-101")["knn"]["en"]
        assert not alias.document("en", "blank").get("knn")
        query = DIALECTS[engine].nearest(knn["field"], knn["vector"], 60, {"term": {"findable": "blda:en"}})
        hits = alias.ask("POST", f"{alias.name}/_search", {"query": query, "size": 1})["hits"]["hits"]
    best = cst_search.open(folder.path).search("ko", id="ko-101", to="en", score="blda")
    assert hits[0]["_source"]["id"] in [hit.target for hit in best if hit.score > best[0].score - 0.01]


def test_a_published_index_is_read_only(served):
    with pytest.raises(AssertionError, match="cluster_block_exception"):
        served.ask("POST", f"{served.name}/_update/ko:ko-101", {"doc": {"title": "edited"}})


def test_a_server_without_this_version_says_so(languages, served, tmp_path):
    other = shutil.copytree(languages.path, tmp_path / "other")
    error = cst("search", other, "--from", "ko", "--id", "ko-101", *served.options, status=1).stderr
    assert f"this index folder is at version {Folder(other).live()}. Run `cst publish`" in error
