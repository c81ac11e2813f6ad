"""The servers that tests run against, named by CST_TEST_ELASTICSEARCH_URL and CST_TEST_OPENSEARCH_URL."""

import os
import ssl
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from uuid import uuid4

import httpx
import pytest

from cst_indexer.servers.address import Credentials, Server
from tests.contract.double import ElasticsearchDouble
from tests.contract.proxy import Proxy

ENGINES = "elasticsearch", "opensearch"

_ACCESS = "API_KEY", "USERNAME", "PASSWORD", "CA_FILE", "ALLOW_HTTP"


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


@contextmanager
def reached(engine):
    """The server's URL. One with TLS or a login is reached through a proxy that holds the credentials."""
    variable = f"CST_TEST_{engine.upper()}_URL"
    url = os.environ.get(variable) or pytest.skip(f"{variable} names no server")
    given = Credentials(*(os.environ.get(f"CST_TEST_{name}") for name in _ACCESS))
    server = Server(url, "cst-test", engine, given)
    if not (server.credentials.has_secret or url.startswith("https:")):
        yield url
        return
    tls = ssl.create_default_context(cafile=given.ca_file)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with Proxy(server.url, verify=tls, headers=server.authorization(server.credentials)) as proxy:
        yield proxy.url


@contextmanager
def new_alias(engine):
    """Without a real Elasticsearch, its dialect goes through the double to OpenSearch."""
    doubled = engine == "elasticsearch" and not os.environ.get("CST_TEST_ELASTICSEARCH_URL")
    with (
        reached("opensearch" if doubled else engine) as url,
        ElasticsearchDouble(url) if doubled else nullcontext() as double,
    ):
        alias = Alias(engine, double.url if doubled else url, f"cst-test-{uuid4().hex[:8]}")
        try:
            yield alias
        finally:
            for index in alias.indices():
                alias.ask("DELETE", index)
