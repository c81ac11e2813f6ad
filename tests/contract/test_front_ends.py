"""The manual's `curl` examples, run as they stand."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest
import trustme

from tests.contract.proxy import Proxy
from tests.contract.servers import new_alias
from tests.examples import cst, cst_rows, documents, pairs
from tests.query.serving.running import serving

MANUAL = (Path(__file__).resolve().parents[2] / "docs" / "elasticsearch.md").read_text("utf-8")
CURL, FRONT_END, BEFORE, TRANSLATED, ENRICHED, STORED, ELASTICSEARCH_KNN, OPENSEARCH_KNN, TYPED, FULL = (
    re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
)
ENGLISH = {document["id"]: document for document in documents("en")}

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("curl", "jq"))), reason="needs curl and jq")


@pytest.fixture(scope="module")
def news(languages, engine, tmp_path_factory):
    path = shutil.copytree(languages.path, tmp_path_factory.mktemp("news") / "index")
    with new_alias(engine) as alias:
        cst("publish", path, *alias.options)
        yield alias


def run(example, alias, password="secret", **variables):
    """Over TLS and with a login, as on a new Elasticsearch."""
    script = (
        (CURL + FRONT_END + example).replace("news/", f"{alias.name}/").replace("docs/", f"{alias.name}/")
    )
    authority, login = trustme.CA(), f"Basic {b64encode(b'elastic:secret').decode()}"
    with (
        Proxy(alias.url, authority.issue_cert("127.0.0.1"), login) as proxy,
        authority.cert_pem.tempfile() as ca,
    ):
        access = {"CST_USERNAME": "elastic", "CST_PASSWORD": password, "CST_CA_FILE": ca}
        environment = os.environ | {"ES": proxy.url, "no_proxy": "*"} | access | variables
        ran = subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=environment, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def ids(answer):
    return [hit["_source"]["id"] for hit in answer["hits"]["hits"]]


def test_an_existing_front_end_before_and_after(company, alias):
    company.loaded().index()
    assert run(BEFORE, alias)["hits"]["hits"] == []
    with serving(company.path) as client:
        translated = run(TRANSLATED, alias, CST=str(client.base_url).rstrip("/"))
    assert "<em>Olympic</em>" in str(translated["hits"]["hits"][0]["highlight"])
    cst("enrich", company.path)
    for answer in (translated, run(ENRICHED, alias)):
        assert answer["hits"]["hits"][0]["_source"]["meta"]["subject"] == "sport"
        assert answer["aggregations"]["subjects"]["buckets"][0]["key"] == "sport"


def test_a_refusal_is_shown(news):
    with pytest.raises(AssertionError, match="error: 401"):
        run(STORED, news, password="wrong")


def test_stored_related_documents(languages, news):
    hits = cst_rows("search", languages.path, "--from", "ko", "--id", "ko-105", "--similar")
    related = [hit["id"] for hit in run(STORED, news)]
    assert related[0] == languages.search("ko", id="ko-105")[0].target
    assert set(related) == {hit["target"] for hit in hits}


def test_live_related_documents(news):
    found = ids(run(OPENSEARCH_KNN if news.engine == "opensearch" else ELASTICSEARCH_KNN, news))
    assert len(found) == 5
    assert all(ENGLISH[id]["year"] >= 2020 for id in found)
    assert ENGLISH[found[0]]["subject"] == "sport"


def test_typed_korean_finds_english(news):
    assert ids(run(TYPED, news))[0] == dict(pairs())["ko-101"]


def test_a_request_with_the_front_ends_own_clause(languages, news):
    with serving(languages.path, *news.options) as client:
        found = ids(run(FULL, news, CST=str(client.base_url).rstrip("/")))
    hits = languages.search("ko", text="태권도 무술", filters=["subject=sport"])
    assert found[0] == hits[0].target
    assert found == [hit.target for hit in hits if hit.target in found]
    assert {ENGLISH[id]["subject"] for id in found} == {"sport"}
