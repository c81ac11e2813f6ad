"""A source that is read straight from an index or alias, and `cst update` on it."""

import json
import subprocess
import sys
from itertools import islice

import pytest

import cst_search
from cst_indexer.servers import source_index
from tests.contract.company import EXAMPLE, MAPPING
from tests.examples import LANGUAGES, cst, pairs


def test_one_index_gives_two_sources_that_match_as_their_files_do(company, languages, monkeypatch):
    monkeypatch.setattr(source_index, "_PAGE", 25)
    company.loaded()
    sources = {"ko": company.source("lang:ko"), "en": company.source('{"term": {"lang": "en"}}')}
    index = cst_search.build(sources, LANGUAGES / "links.tsv", path=company.path)
    assert index.sources == {"ko": 60, "en": 60}
    hit = index.search("ko", text="태권도 무술", filters=["meta.subject=sport"])[0]
    assert hit.target == languages.search("ko", text="태권도 무술")[0].target == dict(pairs())["ko-101"]
    assert hit.fields.keys() == {"lang", "meta.subject", "meta.year"}


def test_links_from_python_are_kept_when_more_are_added(company):
    company.loaded()
    sources = {lang: company.source(f"lang:{lang}") for lang in ("ko", "en")}
    cst_search.build(sources, pairs()[:35], path=company.path)
    assert cst_search.update(company.path, links=pairs()[35:]).links == 40


def test_a_file_stands_beside_an_alias_with_a_filter(company, alias):
    company.loaded()
    part = {"index": f"{alias.name}-1", "alias": f"{alias.name}--en", "filter": {"term": {"lang": "en"}}}
    alias.ask("POST", "_aliases", {"actions": [{"add": part}]})
    english = f"en={company.scheme}+{alias.url}/{part['alias']}"
    cst("index", LANGUAGES / "ko.jsonl", english, "--links", LANGUAGES / "links.tsv", "-o", company.path)
    assert cst_search.open(company.path).sources == {"ko": 60, "en": 60}
    assert [(each.source, each.written) for each in cst_search.enrich(company.path)] == [("en", 60)]


def test_update_sees_each_kind_of_change_and_otherwise_reads_nothing(company, proxy):
    company.loaded().index(url=proxy.url)
    assert not company.update()["updated"]
    unlinked = min(id for id in EXAMPLE if id.startswith("en") and id not in dict(pairs()).values())
    for change, seen in [
        (lambda: company.put("new", EXAMPLE["en-627"]), "added"),
        (lambda: company.put("new", EXAMPLE["en-627"] | {"title": "Another"}), "changed"),
        (lambda: company.delete(unlinked), "deleted"),
    ]:
        change()
        assert company.update()["sources"]["en"][seen] == 1
        assert company.update_is_idle(proxy)

    company.put("en-627", EXAMPLE["en-627"])
    assert not company.update()["updated"]
    assert company.update_is_idle(proxy)


def test_update_follows_an_alias_to_a_rebuilt_index(company, alias):
    company.loaded().index()
    company.update()
    alias.ask("DELETE", f"{alias.name}-1")
    assert "has no index or alias" in cst("update", company.path, status=2).stderr
    company.loaded(EXAMPLE | {"en-627": EXAMPLE["en-627"] | {"title": "Another"}})
    assert company.update()["sources"]["en"]["changed"] == 1


def test_update_reads_an_alias_with_routing(company, alias):
    company.loaded(action=lambda id: {"routing": "tenant"})
    routed = {"index": f"{alias.name}-1", "alias": alias.name, "routing": "tenant"}
    alias.ask("POST", "_aliases", {"actions": [{"add": routed}]})
    company.index()
    assert not company.update()["updated"]
    company.put("new", EXAMPLE["en-627"])
    assert company.update()["sources"]["en"]["added"] == 1


def during_the_first_read(proxy, monkeypatch, act):
    """`act` gets the first page's ids before the job does, and may answer in the server's place."""
    monkeypatch.setattr(source_index, "_PAGE", 10)
    acts = [act]

    def fault(call):
        answer = proxy.forward(call)
        if acts and b'"sort"' in call.body:
            return acts.pop()([hit["_id"] for hit in answer.json()["hits"]["hits"]]) or answer
        return answer

    proxy.fault = fault


def test_documents_that_are_written_during_the_read_come_once(company, proxy, monkeypatch):
    def rewrite_all(ids):
        company.bulk(
            company.alias.name,
            [
                line
                for id, row in EXAMPLE.items()
                for line in ({"index": {"_id": id}}, row | {"title": "new"})
            ],
        )

    during_the_first_read(proxy, monkeypatch, rewrite_all)
    company.loaded().index(url=proxy.url)
    index = cst_search.open(company.path)
    assert index.sources == {"ko": 60, "en": 60}
    assert {hit.title for hit in index.match("en")} == {"new"}


def test_an_index_that_is_replaced_during_the_read_is_an_error(company, proxy, alias, monkeypatch):
    def replace(ids):
        alias.ask("DELETE", f"{alias.name}-1")
        company.loaded(suffix="-2")

    during_the_first_read(proxy, monkeypatch, replace)
    assert "was replaced" in company.loaded().index(url=proxy.url, status=1).stderr


def test_an_index_without_source_is_refused(company):
    company.loaded(mappings=MAPPING | {"_source": {"enabled": False}})
    assert "keeps no _source" in company.index(status=2).stderr


def test_a_wrong_query_is_named(company):
    company.loaded()
    for query in ("lang:(en", '{"nonsense": {}}', "{lang"):
        sources = LANGUAGES / "ko.jsonl", company.source(query)
        assert "?q=" in cst("index", *sources, "-o", company.path, status=2).stderr


def test_updates_go_on_after_a_failure(company, proxy):
    company.loaded().index(url=proxy.url)
    runs = cst_search.updates(company.path, every=1)
    proxy.fault = lambda call: None
    assert isinstance(next(runs), cst_search.CstError)
    proxy.fault = None
    company.put("new", EXAMPLE["en-627"])
    assert [done.updated for done in islice(runs, 2)] == [True, False]


@pytest.mark.parametrize("engine", ["opensearch"], indirect=True)
def test_update_every_stays_running_and_reports_only_changes(company):
    company.loaded().index()
    command = sys.executable, "-m", "cst_search", "update", company.path, "--every", "1", "--json"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        try:
            assert not json.loads(job.stdout.readline())["updated"]
            company.put("new", EXAMPLE["en-627"])
            assert json.loads(job.stdout.readline())["sources"]["en"]["added"] == 1
        finally:
            job.kill()
