import json
import shutil

import pytest

from tests.contract.servers import ENGINES, new_alias
from tests.examples import cst, documents
from tests.query.serving.running import run_examples, serving


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
@pytest.mark.parametrize("engine", ENGINES)
def test_a_front_end_adds_its_own_clause_to_the_request(languages, tmp_path, engine):
    index = shutil.copytree(languages.path, tmp_path / "index")  # publishing leaves a record in the folder
    with new_alias(engine) as alias:
        cst("publish", index, *alias.options)
        with serving(index, *alias.options) as client:
            (request,) = map(json.loads, run_examples(client, "request"))
            served = client.post("/search", json={"from": "ko", "id": "ko-105"}).json()["hits"]
            assert client.post("/request", json={"from": "ko", "text": "!!!"}).status_code == 400
        request["body"]["query"]["bool"]["filter"].append({"term": {"fields.subject": "sport"}})
        request["body"]["aggs"] = {"subjects": {"terms": {"field": "fields.subject"}}}
        answer = alias.ask("POST", f"{request['index']}/_search", request["body"])

    found, total = answer["hits"]["hits"], answer["hits"]["total"]["value"]
    scored = {
        hit.target: hit.score
        for hit in languages.search("ko", text="올림픽 경기", k=100, filters=["year>=2020"])
    }
    ids = [hit["_source"]["id"] for hit in found]
    assert ids and ids == [target for target in scored if target in ids]
    assert [hit["_score"] - request["shift"] for hit in found] == pytest.approx(
        [*map(scored.get, ids)], abs=1e-3
    )
    assert answer["aggregations"]["subjects"]["buckets"] == [{"key": "sport", "doc_count": total}]
    assert "<em>Olympic</em>" in str([hit.get("highlight") for hit in found])
    assert [hit["target"] for hit in served] == [hit.target for hit in languages.search("ko", id="ko-105")]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_hits_and_their_facets_follow_the_text(languages, tmp_path, engine):
    index = shutil.copytree(languages.path, tmp_path / "index")
    with new_alias(engine) as alias:
        cst("publish", index, *alias.options)
        with serving(index, *alias.options) as client:
            for document in documents("ko")[::20]:
                request = client.post("/request", json={"from": "ko", "text": document["title"]}).json()
                body = request["body"] | {"aggs": {"subjects": {"terms": {"field": "fields.subject"}}}}
                answer = alias.ask("POST", f"{request['index']}/_search", body)
                assert 0 < answer["hits"]["total"]["value"] < len(documents("en")) / 2
                counts = {
                    each["key"]: each["doc_count"] for each in answer["aggregations"]["subjects"]["buckets"]
                }
                assert counts[document["subject"]] == max(counts.values())
