"""A documentation site's own search, over a part of MDN, learns to answer Chinese with English pages."""

import gzip
import json

import pytest

import cst_search
from tests.contract.company import CompanyIndex
from tests.contract.servers import new_alias
from tests.examples import pairs
from tests.shared_data import DATA, needs_data

pytestmark = needs_data

FIELDS = ["title^2", "body"]
MAPPING = {
    "dynamic": "strict",
    "properties": {
        "title": {"type": "text", "analyzer": "english"},
        "body": {"type": "text", "analyzer": "english"},
        "locale": {"type": "keyword"},
        "page": {"properties": {"kind": {"type": "keyword"}}},
    },
}
TYPED = {
    "事件": "event",
    "字符串": "string",
    "颜色": "color",
    "数组": "array",
}  # ICU's dictionary lacks the last


@pytest.fixture(scope="module")
def mdn(engine, tmp_path_factory):
    links = pairs(DATA / "mdn" / "mdn-zh-en.train.tsv")[:500]
    linked, rows = {id for pair in links for id in pair}, {}
    for locale in ("zh", "en"):
        with gzip.open(DATA / "mdn" / f"{locale}.jsonl.gz") as lines:
            for number, row in enumerate(map(json.loads, lines)):
                if row["id"] in linked or number % 25 == 0:
                    title = row.get("title", "")
                    kind = "method" if "()" in title else "other"
                    body = {"title": title, "body": row["text"][:600], "page": {"kind": kind}}
                    rows[row["id"]] = body | {"locale": locale}
    with new_alias(engine) as alias:
        company = CompanyIndex(alias, tmp_path_factory.mktemp("mdn") / "index").loaded(rows, MAPPING)
        sources = {locale: company.source(f"locale:{locale}") for locale in ("zh", "en")}
        cst_search.build(sources, links, path=company.path)
        yield company


def front_end(company, clause, start=0, size=10):
    body = {
        "query": {"bool": {"must": clause, "filter": {"term": {"locale": "en"}}}},
        "aggs": {"kinds": {"terms": {"field": "page.kind"}}},
        "highlight": {"fields": {"title": {}, "body": {}}},
        "from": start,
        "size": size,
    }
    return company.alias.ask("POST", f"{company.alias.name}/_search", body)


def typed(text, *more):
    return {"multi_match": {"query": text, "fields": [*FIELDS, *more]}}


def assert_it_works(company, clause_for):
    """Returns each query's first page."""
    everything, pages, facets = front_end(company, {"match_all": {}})["hits"]["total"]["value"], {}, set()
    for chinese, english in TYPED.items():
        assert front_end(company, typed(chinese))["hits"]["total"]["value"] == 0
        first, second, both = (
            front_end(company, clause_for(chinese), *page) for page in ((0, 5), (5, 5), ())
        )
        pages[english] = hits = both["hits"]["hits"]
        assert (
            sum(english in f"{hit['_source']['title']} {hit['_source']['body']}".lower() for hit in hits) >= 8
        )
        assert [hit["_id"] for page in (first, second) for hit in page["hits"]["hits"]] == [
            hit["_id"] for hit in hits
        ]
        counts = tuple(bucket["doc_count"] for bucket in both["aggregations"]["kinds"]["buckets"])
        assert sum(counts) == both["hits"]["total"]["value"] < everything * 0.6
        facets.add(counts)
    assert len(facets) == len(TYPED)
    return pages


def assert_highlighted(pages):
    for english, hits in pages.items():
        assert sum(f"<em>{english}" in str(hit.get("highlight")).lower() for hit in hits) >= 7


def test_the_translated_clause(mdn):
    index = cst_search.open(mdn.path)
    assert_highlighted(assert_it_works(mdn, lambda text: index.translate("zh", text, fields=FIELDS)))

    mdn.put(
        "fresh",
        {"title": "Array array", "body": "An array of arrays.", "locale": "en", "page": {"kind": "other"}},
    )
    found = front_end(mdn, index.translate("zh", "数组", fields=FIELDS))["hits"]["hits"]
    assert "fresh" in [hit["_id"] for hit in found]
    syntax = index.translate("zh", 'locale:zh OR *:* "{{ /[/ \\ ~2 数组', fields=FIELDS)
    assert {hit["_source"]["locale"] for hit in front_end(mdn, syntax)["hits"]["hits"]} == {"en"}


def test_the_enriched_index(mdn):
    cst_search.enrich(mdn.path)
    assert_it_works(mdn, lambda text: typed(text, "cst.likely_words"))

    index = cst_search.open(mdn.path)

    def both(text):
        return {
            "bool": {"should": [typed(text, "cst.likely_words"), index.translate("zh", text, fields=FIELDS)]}
        }

    assert_highlighted(assert_it_works(mdn, both))
