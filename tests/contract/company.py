"""An index that a company already has: both languages of the example, under its own mapping."""

import json

import httpx

from tests.examples import LANGUAGES, cst, documents

MAPPING = {
    "dynamic": "strict",
    "properties": {
        "title": {"type": "text"},
        "body": {"type": "text"},
        "lang": {"type": "keyword"},
        "meta": {"properties": {"subject": {"type": "keyword"}, "year": {"type": "integer"}}},
    },
}
EXAMPLE = {
    row["id"]: {
        "title": row["title"],
        "body": row["text"],
        "lang": lang,
        "meta": {"subject": row["subject"], "year": row["year"]},
    }
    for lang in ("ko", "en")
    for row in documents(lang)
}


class CompanyIndex:
    def __init__(self, alias, path):
        self.alias, self.path = alias, path
        self.scheme = "es" if alias.engine == "elasticsearch" else "opensearch"

    def loaded(self, rows=EXAMPLE, mappings=MAPPING, settings=None, suffix="-1", action=lambda id: {}):
        """A new index behind the alias. `action` gives a document's routing or version."""
        index = self.alias.name + suffix
        settings = {"index": {"number_of_shards": 2, "number_of_replicas": 0} | (settings or {})}
        self.alias.ask(
            "PUT", index, {"settings": settings, "mappings": mappings, "aliases": {self.alias.name: {}}}
        )
        self.bulk(index, [line for id in rows for line in ({"index": {"_id": id} | action(id)}, rows[id])])
        return self

    def bulk(self, index, lines):
        answer = httpx.post(
            f"{self.alias.url}/{index}/_bulk?refresh=true",
            content="".join(json.dumps(line) + "\n" for line in lines),
            headers={"content-type": "application/x-ndjson"},
            trust_env=False,
            timeout=120,
        ).json()
        assert not answer["errors"], [item for item in answer["items"] if "error" in str(item)][:1]

    def put(self, id, row):
        self.alias.ask("PUT", f"{self.alias.name}/_doc/{id}?refresh=true", row)

    def delete(self, id):
        self.alias.ask("DELETE", f"{self.alias.name}/_doc/{id}?refresh=true")

    def source(self, query, url=None):
        return f"{self.scheme}+{url or self.alias.url}/{self.alias.name}?q={query}"

    def index(self, *options, url=None, status=0):
        sources = [f"{lang}={self.source(f'lang:{lang}', url)}" for lang in ("ko", "en")]
        return cst(
            "index", *sources, "--links", LANGUAGES / "links.tsv", "-o", self.path, *options, status=status
        )

    def update(self):
        return json.loads(cst("update", self.path, "--json").stdout)

    def update_is_idle(self, proxy):
        """Whether `cst update` fetches no document and writes none."""
        calls = []
        proxy.fault = lambda call: calls.append(call) or proxy.forward(call)
        updated = self.update()["updated"]
        return not updated and all(call.method == "GET" or call.json.get("size") == 0 for call in calls)

    def hits(self):
        self.alias.ask("POST", f"{self.alias.name}/_refresh")
        body = {"size": 10_000, "version": True, "seq_no_primary_term": True}
        found = self.alias.ask("POST", f"{self.alias.name}/_search", body)["hits"]["hits"]
        return {hit["_id"]: hit for hit in found}

    def theirs(self):
        """Each document without our fields."""
        return {
            id: {name: value for name, value in hit["_source"].items() if name != "cst"}
            for id, hit in self.hits().items()
        }

    def ours(self):
        return {id: hit["_source"]["cst"] for id, hit in self.hits().items() if "cst" in hit["_source"]}
