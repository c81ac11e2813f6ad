import json
import shutil
import sys
from dataclasses import asdict

import pytest

from cst_query.serving import schemas
from cst_query.serving.guard import MAX_BODY_BYTES
from tests.examples import cst
from tests.query.serving.running import run_examples, serving

JSON = {"Content-Type": "application/json"}
SWIMMING = {"from": "ko", "id": "ko-105"}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return tmp_path_factory.mktemp("labels") / "labels.tsv"


@pytest.fixture(scope="module")
def client(languages, labels):
    with serving(languages.path, "--labels", labels, "--allow-host", "Search.example") as client:
        yield client


@pytest.mark.parametrize(
    "options",
    [
        {"id": "ko-101"},
        {"id": "ko-105", "k": 3, "score": "blda", "filters": ["year>=2020"]},
        {"id": "ko-105", "same": "subject", "rerank": "graph"},
        {"id": "ko-105", "to": "ko", "similar": True},
        {"text": "올림픽 경기", "score": "cst", "min_probability": 0.01},
    ],
)
def test_hits_are_those_of_the_python_api(client, languages, options):
    answer = client.post("/search", json={"from": "ko", "show": ["subject", "year"], **options}).json()
    hits = [asdict(hit) for hit in languages.search("ko", **options)]
    assert hits and answer["hits"] == [
        {key: hit[key] for key in schemas.SearchHit.model_fields} for hit in hits
    ]
    assert schemas.SearchAnswer(**answer).version == languages.searcher.snapshot.version


@pytest.mark.parametrize("query", [{"id": "ko-105"}, {"text": "올림픽 경기"}])
def test_explanations_are_those_of_the_python_api(client, languages, query):
    answer = client.post("/explain", json={"from": "ko", "target": "en-661", **query}).json()
    assert schemas.ExplainAnswer(**answer).explanation == languages.explain("ko", target="en-661", **query)


@pytest.mark.parametrize("query", [{"id": "ko-105"}, {"text": "올림픽 경기", "filters": ["year>=2020"]}])
def test_the_pages_add_up_to_the_whole_list(client, query):
    def page(**options):
        return client.post("/search", json={"from": "ko", **query, **options}).json()

    pages = [page(k=7)]
    while offset := pages[-1]["next_offset"]:
        pages.append(page(k=7, offset=offset))
    assert len(pages) > 2 and [hit for each in pages for hit in each["hits"]] == page(k=100)["hits"]
    assert page(offset=100)["hits"] == []


def test_no_hits_come_with_a_reason(client):
    answer = client.post("/search", json={"from": "ko", "text": "!!!"}).json()
    assert answer["hits"] == [] and "no word" in answer["notes"][0]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_manuals_examples(client, labels):
    *answers, _ = run_examples(client, "(?!request)")
    health, by_id, by_text, explained = map(json.loads, answers)
    assert schemas.Health(**health).sources == {"ko": 60, "en": 60} and health["status"] == "ok"
    assert (by_id["hits"][0]["target"], by_id["hits"][0]["fields"]) == ("en-661", {"year": "2022"})
    assert by_text["hits"][0]["target"] == "ko-105"
    assert explained["explanation"]["words"]
    assert labels.read_text() == "ko\ten\tlabel\nko-105\ten-661\t1\n"


def test_openapi_describes_the_api(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/health", "/search", "/explain", "/request", "/translate", "/link", "/labels"}
    assert set(paths["/search"]["post"]["responses"]) == {"200", "4XX", "503"}


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/search", {"id": "ko-105"}, "from: Field required"),
        ("/search", {"from": "fr", "text": "eau"}, "It has: ko, en"),
        ("/search", {"from": "ko"}, "either the id"),
        ("/search", {"from": "ko", "id": 7}, "no document with the id '7'"),
        ("/search", {"from": "ko", "text": "수" * 1_000_001}, "limit of 1,000,000"),
        ("/search", {"from": "ko", "text": "\ud800"}, "The body: Invalid JSON"),
        ("/search", SWIMMING | {"k": 10_001}, "between 1 and 10,000"),
        ("/search", SWIMMING | {"min_probability": float("nan")}, "between 0 and 1"),
        ("/search", SWIMMING | {"filter": ["year>2020"]}, "filter: Extra inputs"),
        ("/search", SWIMMING | {"filters": ["year"]}, "not FIELD=VALUE"),
        ("/search", SWIMMING | {"show": ["colour"]}, "no field 'colour'"),
        ("/search", SWIMMING | {"score": "bm25"}, "'combined', 'cst' or 'blda'"),
        ("/search", SWIMMING | {"offset": -1}, "offset: "),
        ("/search", SWIMMING | {"offset": 5, "k": 0}, "at least 1"),
        ("/search", SWIMMING | {"offset": 9_991}, "offset + k at most 10,000"),
        ("/labels", SWIMMING | {"target": "en-661"}, "match: Field required"),
        ("/search", [], "The body: "),
        ("/explain", SWIMMING | {"target": "en-0"}, "en has no document"),
        ("/labels", SWIMMING | {"target": "ko-101", "match": True}, "en has no document"),
        ("/request", {"from": "ko", "text": "수영"}, "--es or --opensearch"),
    ],
)
def test_a_wrong_request_is_told_why(client, path, body, message):
    response = client.post(path, content=json.dumps(body), headers=JSON)
    assert response.status_code == 400 and message in response.json()["detail"]


@pytest.mark.parametrize("content", [b'{"from": ', b"\xff\xfe\xfa", b"", b"[" * 100_000], ids=range(4))
def test_a_body_that_is_not_json(client, content):
    response = client.post("/search", content=content, headers=JSON)
    assert response.status_code == 400 and "body" in response.json()["detail"]


def test_a_large_body_is_refused_whether_or_not_its_length_is_announced(client):
    content = b" " * (MAX_BODY_BYTES + 1)
    for body in (content, iter([content])):
        assert client.post("/search", content=body, headers=JSON).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "search.example"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_other_sites_are_kept_out(client, headers, status):
    response = client.post("/search", json=SWIMMING, headers=headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_port_in_use_is_a_plain_error(client, languages):
    assert "Cannot listen" in cst("serve", languages.path, "--port", client.base_url.port, status=1).stderr


def test_without_the_extra_it_says_what_to_install(languages, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "'.[serve]'" in cst("serve", languages.path, status=1).stderr
