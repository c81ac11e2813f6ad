"""The servers that tests run against, named by CST_TEST_ELASTICSEARCH_URL and CST_TEST_OPENSEARCH_URL."""

import os
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from uuid import uuid4

import httpx
import pytest

from cst_indexer.servers.address import Server
from tests.contract.double import ElasticsearchDouble

ENGINES = "elasticsearch", "opensearch"


@dataclass(frozen=True)
class Alias:
    """A name on a test server that no other test uses."""

    engine: str
    url: str
    name: str

    @property
    def server(self):
        return Server(self.url, self.name, self.engine)

    @property
    def options(self):
        return "--es" if self.engine == "elasticsearch" else "--opensearch", self.url, "--alias", self.name

    def ask(self, method, path, body=None):
        answer = httpx.request(method, f"{self.url}/{path}", json=body, trust_env=False, timeout=60)
        assert answer.is_success, answer.text
        return answer.json()

    def indices(self):
        """Each index whose name begins like ours, and its aliases."""
        found = self.ask("GET", f"{self.name}*/_alias")
        return {index: sorted(about["aliases"]) for index, about in found.items()}

    def live(self):
        return next((index for index, aliases in self.indices().items() if self.name in aliases), None)

    def document(self, source, id):
        return self.ask("GET", f"{self.name}/_doc/{source}:{id}")["_source"]


def url_of(engine):
    variable = f"CST_TEST_{engine.upper()}_URL"
    return os.environ.get(variable) or pytest.skip(f"{variable} names no server")


@contextmanager
def new_alias(engine):
    """Without a real Elasticsearch, its dialect goes through the double to OpenSearch."""
    doubled = engine == "elasticsearch" and not os.environ.get("CST_TEST_ELASTICSEARCH_URL")
    with ElasticsearchDouble(url_of("opensearch")) if doubled else nullcontext() as double:
        alias = Alias(engine, double.url if doubled else url_of(engine), f"cst-test-{uuid4().hex[:8]}")
        try:
            yield alias
        finally:
            for index in alias.indices():
                alias.ask("DELETE", index)
