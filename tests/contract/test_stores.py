"""Every store finds the same hits: FAISS, Elasticsearch and OpenSearch."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import cst_search
from cst_core.workers import ONE_THREAD
from cst_indexer.folder.versions import Folder
from cst_indexer.scoring import SCORES, all_scorers, scorer_for
from cst_indexer.servers import layout
from cst_indexer.servers.dialects import DIALECTS
from cst_indexer.servers.publishing import publish
from cst_indexer.servers.store import ServerStore, answers, store_for
from cst_indexer.sources.filters import Condition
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


def all_scores(scorer, queries):
    """[queries, targets], by plain matrix products."""
    dense = sum(block @ scorer.targets.dense[name].T for name, block in queries.dense.items())
    sparse = sum((block @ scorer.targets.sparse[name].T).toarray() for name, block in queries.sparse.items())
    return np.where(scorer.eligible, dense + sparse, -np.inf)


def found(searcher, **options):
    return Matcher(searcher, Options("ko", "en", **options)).by_id(["ko-101"])


def test_the_best_hits_are_those_of_a_full_scan(searcher):
    for scorer in all_scorers(searcher.snapshot):
        queries = scorer.by_id(np.flatnonzero(scorer.askable)[:6])
        top, scores = searcher.store.top(scorer, queries, 5, (), ONE_THREAD), all_scores(scorer, queries)
        np.testing.assert_allclose(top.scores, -np.sort(-scores)[:, :5], atol=1e-3)
        np.testing.assert_allclose(top.scores, np.take_along_axis(scores, top.rows, 1), atol=1e-3)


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


def test_a_request_ranks_right_by_itself(folder, served):
    snapshot = folder.open()
    store = ServerStore(served.server, snapshot)
    for score in SCORES:
        scorer = scorer_for(snapshot, score, 0, 1)
        query = scorer.by_id(np.array([3]))
        request = store.request(scorer, query, 64, ())
        hits = served.ask("POST", f"{request.index}/_search", request.body)["hits"]["hits"]
        scores = all_scores(scorer, query)[0] + scorer.offset
        wanted = [scores[scorer.target.row_of(hit["_source"]["id"])] for hit in hits]
        assert request.index == served.live()
        np.testing.assert_allclose([hit["_score"] - request.shift for hit in hits], wanted, atol=1e-3)
        np.testing.assert_allclose(wanted, -np.sort(-scores)[:63], atol=1e-3)


def test_large_collections_take_candidates_from_graphs_and_score_them_exactly(folder, engine, monkeypatch):
    monkeypatch.setattr(layout, "EXACT_UP_TO", 20)
    snapshot = folder.open()
    with published(folder, engine, shards=2) as alias:
        store = ServerStore(alias.server, snapshot)
        for score in SCORES:
            scorer = scorer_for(snapshot, score, 0, 1)
            query = scorer.by_id(np.array([3]))
            wide, narrow = ([Condition("subject", operator, "sport")] for operator in ("!=", "="))
            request = store.request(scorer, query, 5, wide)
            assert "rescore" in request.body
            assert "rescore" not in store.request(scorer, query, 5, narrow).body
            theirs = answers(store.connection, [request], 5)
            ours = store_for(snapshot, None).top(scorer, query, 5, wide, ONE_THREAD)
            np.testing.assert_allclose(theirs.scores, ours.scores + scorer.offset, atol=1e-3)


def test_blocks_too_wide_for_one_field_are_split(folder, engine, monkeypatch):
    """As with an encoder, whose vectors lie beside the model's own."""
    monkeypatch.setattr(layout, "_textual", lambda scorer: set(scorer.targets.dense))
    snapshot = folder.open()
    whole = layout.vector_fields(snapshot)
    widest = max(block.shape[1] for each in all_scorers(snapshot) for block in each.targets.dense.values())
    monkeypatch.setattr(layout, "MOST_DIMENSIONS", widest + 1)
    with published(folder, engine) as alias:  # which checks the server's scores
        fields = ServerStore(alias.server, snapshot).generation.vectors
    assert len(fields) > len(whole)
    assert max(field.dimensions for field in fields) == widest + 1


def test_a_model_without_dense_blocks_offers_its_topics_to_knn_queries(folder, engine, monkeypatch):
    monkeypatch.setattr(layout, "_textual", lambda scorer: scorer.targets.dense.keys() & {"cst", "blda"})
    with published(folder, engine) as alias:
        knn = alias.document("ko", "ko-101")["knn"]["en"]
        assert not alias.document("en", "blank").get("knn")
        query = DIALECTS[engine].nearest(knn["field"], knn["vector"], 60, {"term": {"findable": "cst"}})
        hits = alias.ask("POST", f"{alias.name}/_search", {"query": query, "size": 1})["hits"]["hits"]
    best = cst_search.open(folder.path).search("ko", id="ko-101", to="en", score="cst")
    assert hits[0]["_source"]["id"] in [hit.target for hit in best if hit.score > best[0].score - 0.01]


def test_a_published_index_is_read_only(served):
    with pytest.raises(AssertionError, match="cluster_block_exception"):
        served.ask("POST", f"{served.name}/_update/ko:ko-101", {"doc": {"title": "edited"}})


def test_a_server_without_this_version_says_so(languages, served, tmp_path):
    other = shutil.copytree(languages.path, tmp_path / "other")
    error = cst("search", other, "--from", "ko", "--id", "ko-101", *served.options, status=1).stderr
    assert f"this index folder is at version {Folder(other).live()}. Run `cst publish`" in error
