"""`cst enrich`, beside an owner who goes on writing."""

import random
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

import cst_search
from cst_indexer.servers import rewriting
from cst_indexer.servers.dialects import DIALECTS
from tests.contract.company import EXAMPLE, MAPPING
from tests.contract.proxy import Call, failure, refusal, rewritten
from tests.examples import cst

UPDATE_ONLY = {"gc_deletes": "0s"}
both_writes = pytest.mark.parametrize("settings", [{}, UPDATE_ONLY], ids=["indexed", "updated"])


def written(company, **options):
    return sum(each.written for each in cst_search.enrich(company.path, **options))


def before_the_first_write(proxy, act):
    """`act` runs once, after the job has read the documents and before its write arrives."""
    acts = [act]

    def fault(call):
        if acts and b"likely_words" in call.body and call.path == "/_bulk":
            return acts.pop()() or proxy.forward(call)
        return proxy.forward(call)

    proxy.fault = fault


@both_writes
def test_it_adds_two_fields_once_and_removes_them_again(company, alias, settings):
    company.loaded(settings=settings).index()
    before = company.hits(), alias.ask("GET", f"{alias.name}/_mapping")
    assert "60 of 60 documents would be written" in cst("enrich", company.path, "--dry-run").stderr
    assert company.update()["enriched"] == []
    assert (company.hits(), alias.ask("GET", f"{alias.name}/_mapping")) == before

    assert written(company) == 120
    assert company.theirs() == EXAMPLE
    assert company.ours()["ko-105"]["related"] == [
        {
            "source": "en",
            "id": hit.target,
            "title": hit.title,
            "score": pytest.approx(hit.score, abs=2e-3),
            "probability": pytest.approx(hit.probability, abs=2e-3),
        }
        for hit in cst_search.open(company.path).search("ko", id="ko-105", similar=True)
    ]
    enriched = company.hits()
    assert written(company) == 0 and not company.update()["updated"]
    assert company.hits() == enriched

    company.put("en-627", enriched["en-627"]["_source"] | {"lang": "de"})
    assert written(company, remove=True, dry_run=True) == written(company, remove=True) == 120
    company.update()
    assert company.ours() == {}
    assert company.theirs() == EXAMPLE | {"en-627": EXAMPLE["en-627"] | {"lang": "de"}}


def test_update_and_rollback_keep_the_fields_current(company, proxy):
    company.loaded().index(url=proxy.url)
    written(company)
    first = company.ours()
    company.put("en-627", EXAMPLE["en-627"])
    assert not company.update()["updated"]
    assert company.ours() == first

    company.put("copy", EXAMPLE["en-627"])
    company.update()
    related = {id: [hit["id"] for hit in ours["related"]] for id, ours in company.ours().items()}
    assert "copy" in related[related["copy"][0]]
    assert not [
        name for name in cst_search.open(company.path).search("ko", id="ko-105")[0].fields if "cst" in name
    ]
    company.update()
    assert company.update_is_idle(proxy)

    cst("rollback", company.path)
    assert {id: company.ours()[id] for id in ("ko-105", "en-627")} == {
        id: first[id] for id in ("ko-105", "en-627")
    }


@both_writes
def test_what_the_owner_does_between_our_read_and_our_write_wins(company, proxy, settings):
    company.loaded(settings=settings).index(url=proxy.url)
    expected = EXAMPLE | {"ko-101": EXAMPLE["ko-101"] | {"title": "new"}}
    del expected["ko-105"]
    before_the_first_write(
        proxy, lambda: company.put("ko-101", expected["ko-101"]) or company.delete("ko-105")
    )
    assert written(company) == 119
    assert company.theirs() == expected and company.ours().keys() == expected.keys()


def test_a_deletion_that_leaves_no_higher_version_holds(company, proxy, alias):
    company.loaded().index(url=proxy.url)
    delete = {"delete": {"_id": "ko-105", "version": 1, "version_type": "external_gte"}}
    before_the_first_write(proxy, lambda: company.bulk(alias.name, [delete]))
    written(company)
    assert company.theirs().keys() == EXAMPLE.keys() - {"ko-105"}


def test_no_write_is_sent_without_a_recent_read(company, proxy, monkeypatch):
    company.loaded().index(url=proxy.url)
    with monkeypatch.context() as slow:
        slow.setattr(rewriting, "_FRESH_SECONDS", -1)
        assert "60 kept changing" in cst("enrich", company.path).stderr
    assert company.ours() == {}

    before_the_first_write(proxy, lambda: refusal(429, "es_rejected_execution_exception", "busy"))
    proxy.calls.clear()
    assert written(company) == 120
    paths = [path for method, path, _ in proxy.calls if method == "POST"]
    assert paths[paths.index("/_mget") :][:4] == ["/_mget", "/_bulk"] * 2


@pytest.mark.parametrize("version", [1, 70])
def test_a_writer_with_external_versions_keeps_its_next_write(company, alias, version):
    company.loaded(action=lambda id: {"version": version, "version_type": "external"}).index()
    assert written(company) == 120
    alias.ask(
        "PUT", f"{alias.name}/_doc/en-627?version={version + 1}&version_type=external", EXAMPLE["en-627"]
    )


@both_writes
def test_routing_and_several_indices_behind_the_alias(company, settings):
    for part in (0, 1):
        rows = dict([*EXAMPLE.items()][part::2])
        routed = MAPPING | {"_routing": {"required": True}}
        company.loaded(rows, routed, settings, f"-{part}", lambda id: {"routing": f"r{id}"})
    company.index()
    assert written(company) == 120 == len(company.ours())
    assert company.theirs() == EXAMPLE


@pytest.mark.parametrize("setting", ["default_pipeline", "final_pipeline"])
def test_no_pipeline_runs_again(company, alias, setting):
    processor = {"set": {"field": "title", "value": "{{{title}}}!"}}
    alias.ask("PUT", f"_ingest/pipeline/{alias.name}", {"processors": [processor]})
    try:
        company.loaded(settings={setting: alias.name}).index()
        before = company.theirs()
        assert written(company) == 120
        assert company.theirs() == before
    finally:
        alias.ask("DELETE", f"{alias.name}-1")
        alias.ask("DELETE", f"_ingest/pipeline/{alias.name}")


def test_the_owners_vectors_are_no_column_and_survive(company, alias):
    dialect = DIALECTS[alias.engine]
    mappings = MAPPING | {"properties": MAPPING["properties"] | {"vector": dialect.vector_field(2, True)}}
    rows = {id: row | {"vector": [2, 1]} for id, row in EXAMPLE.items()}
    company.loaded(rows, mappings, {"knn": True} if alias.engine == "opensearch" else {})
    assert "meta.year." in company.index().stderr  # the last of the fields
    assert written(company) == 120
    nearest = dialect.nearest("vector", [2, 1], 200, {"match_all": {}})
    assert len(alias.ask("POST", f"{alias.name}/_search?size=200", {"query": nearest})["hits"]["hits"]) == 120


def before_the_first_fetch(proxy, act):
    """`act` runs once, after the job's checks. Fetches leave out vectors, as on Elasticsearch 9.2."""
    acts = [act]

    def fault(call):
        if call.path != "/_mget":
            return proxy.forward(call)
        if acts:
            acts.pop()()
        return proxy.forward(replace(call, target="/_mget?_source_excludes=vector"))

    proxy.fault = fault


def test_a_vector_field_that_is_added_during_the_job_survives(company, proxy, alias):
    def embed():
        field = DIALECTS[alias.engine].vector_field(2, True)
        alias.ask("PUT", f"{alias.name}/_mapping", {"properties": {"vector": field}})
        company.put("ko-105", EXAMPLE["ko-105"] | {"vector": [1, 2]})

    company.loaded(settings={"knn": True} if alias.engine == "opensearch" else {}).index(url=proxy.url)
    before_the_first_fetch(proxy, embed)
    assert written(company) == 120
    nearest = DIALECTS[alias.engine].nearest("vector", [1, 2], 10, {"match_all": {}})
    hits = alias.ask("POST", f"{alias.name}/_search", {"query": nearest})["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ["ko-105"]


def test_external_versions_stop_a_job_whose_index_comes_to_need_updates(company, proxy, alias):
    company.loaded(action=lambda id: {"version": 700, "version_type": "external"}).index(url=proxy.url)
    before_the_first_fetch(proxy, lambda: alias.ask("PUT", f"{alias.name}/_settings", UPDATE_ONLY))
    assert "external versions" in cst("enrich", company.path, status=2).stderr
    assert company.ours() == {}


def with_semantic_text(proxy, legacy=False):
    """The title gains such a multi-field, and a bulk is refused where Elasticsearch would refuse or infer."""

    def fault(call):
        if call.path == "/_bulk":
            ((action, target),) = call.lines[0].items()
            if legacy or action != "update" or "script" in call.lines[1]:
                reason = (
                    "Field [body] must be specified on an update request"
                    if legacy
                    else "not a partial update"
                )
                item = failure(400, "status_exception", reason) | target
                return rewritten(
                    proxy.forward(Call("GET", "/", call.headers, b"")), {"items": [{action: item}]}
                )
        answer = proxy.forward(call)
        if "flat_settings" not in call.target:
            return answer
        indices = answer.json()
        for about in indices.values():
            about["mappings"]["properties"]["title"]["fields"] = {"meaning": {"type": "semantic_text"}}
        return rewritten(answer, indices)

    proxy.fault = fault


def test_semantic_text_gets_partial_updates_only(company, proxy):
    company.loaded().index(url=proxy.url)
    with_semantic_text(proxy)
    for _ in range(2):
        assert written(company) == written(company, remove=True) == 120
        assert set(company.ours().values()) == {None} and company.theirs() == EXAMPLE
    assert written(company, remove=True) == 0 and not company.update()["updated"]


def test_legacy_semantic_text_is_refused_and_updates_go_on(company, proxy):
    company.loaded().index(url=proxy.url)
    with_semantic_text(proxy, legacy=True)
    assert "legacy format" in cst("enrich", company.path, status=2).stderr
    assert company.update()["enriched"] == [] and company.ours() == {}


@pytest.mark.parametrize(
    ("cause", "index"),
    [
        ("would be lost", {"mappings": MAPPING | {"_source": {"excludes": ["meta.year"]}}}),
        ("maps a field `cst`", {"mappings": {"properties": {"cst": {"type": "keyword"}}}}),
        (
            "a field `cst` of its own",
            {
                "mappings": MAPPING | {"dynamic": False},
                "rows": EXAMPLE | {"en-627": EXAMPLE["en-627"] | {"cst": "UTC-6"}},
            },
        ),
        (
            "external versions",
            {"settings": UPDATE_ONLY, "action": lambda id: {"version": 7, "version_type": "external"}},
        ),
    ],
)
def test_an_index_that_would_lose_data_is_refused(company, cause, index):
    company.loaded(**index).index()
    before = company.hits()
    for options in ((), ("--dry-run",)):
        assert cause in cst("enrich", company.path, *options, status=2).stderr
    assert company.update()["enriched"] == []
    assert company.hits() == before


def test_a_user_who_sees_only_some_fields_writes_nothing(company, proxy):
    def field_level_security(call):
        answer = proxy.forward(call)
        if call.path == "/_bulk" and "update" in call.lines[0]:
            denied = failure(400, "security_exception", "field or document level security is enabled")
            return rewritten(answer, {"items": [{"update": denied | call.lines[0]["update"]}]})
        return answer

    company.loaded().index(url=proxy.url)
    proxy.fault = field_level_security
    assert "level security" in cst("enrich", company.path, status=1).stderr
    assert company.update()["enriched"] == [] and company.ours() == {}


def test_an_index_of_files_has_nothing_to_enrich(languages):
    assert "No source" in cst("enrich", languages.path, status=2).stderr


class Owner(threading.Thread):
    """Rewrites, deletes and restores documents, and remembers what it wrote last."""

    def __init__(self, company):
        super().__init__()
        self.company, self.rows, self.stop, self.error = company, dict(EXAMPLE), threading.Event(), None

    def run(self):
        draw, name = random.Random(1), self.company.alias.name
        try:
            for night in range(100_000):
                if self.stop.wait(0.02):
                    break
                id = draw.choice([*EXAMPLE])
                if id in self.rows and draw.random() < 0.1:
                    self.company.alias.ask("DELETE", f"{name}/_doc/{id}")
                    del self.rows[id]
                else:
                    self.rows[id] = EXAMPLE[id] | {"meta": {"year": night}}
                    self.company.alias.ask("PUT", f"{name}/_doc/{id}", self.rows[id])
        except Exception as error:
            self.error = error


@both_writes
def test_killed_at_random_points_beside_a_writer(company, proxy, alias, settings):
    company.loaded(settings=settings).index(url=proxy.url)
    draw, owner = random.Random(f"{alias.engine} {settings}"), Owner(company)
    small_batches = (
        "import cst_indexer.servers.enriching as e, cst_search as c, sys; e._BATCH = 4; c.enrich(sys.argv[1])"
    )
    left, job = [], None

    def kill(call):
        """The request still arrives, as one does that was on its way."""
        if call.path in ("/_mget", "/_bulk") and left and not left.pop():
            job.kill()
        return proxy.forward(call)

    proxy.fault = kill
    owner.start()
    try:
        for _ in range(2):
            left[:] = range(draw.randint(1, 14))
            job = subprocess.Popen([sys.executable, "-c", small_batches, company.path])
            assert job.wait(300) != 0 and not left
            alias.ask("POST", f"{alias.name}/_refresh")
        proxy.fault = None
        written(company)
    finally:
        owner.stop.set()
        owner.join()
    assert owner.error is None and owner.rows != EXAMPLE
    assert company.theirs() == owner.rows

    written(company)
    settled = company.hits()
    assert written(company) == 0 and company.hits() == settled
    assert company.ours().keys() == owner.rows.keys()
