"""Passwords, keys, certificates, and the wrong server."""

import logging
from base64 import b64encode
from dataclasses import replace

import httpx
import pytest
import trustme

from tests.contract.double import ElasticsearchDouble
from tests.contract.proxy import Proxy, refusal
from tests.contract.servers import new_alias
from tests.examples import cst

PASSWORD = "s3cr@t/wörd"
BASIC = f"Basic {b64encode(f'indexer:{PASSWORD}'.encode()).decode()}"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def proxy(alias, authority):
    with Proxy(alias.url, authority.issue_cert("127.0.0.1"), BASIC) as proxy:
        yield proxy


def test_a_password_in_the_url_is_used_but_never_stored_or_shown(
    workspace, proxied, ca_file, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    with_login = replace(proxied, url=proxied.url.replace("//", "//indexer:s3cr%40t%2Fw%C3%B6rd@"))
    said = cst("publish", workspace.path, *with_login.options, "--ca-file", ca_file).output
    workspace.edit(night=1)
    said += cst("update", workspace.path, status=1).output
    assert "CST_PASSWORD" in said

    monkeypatch.setenv("CST_USERNAME", "indexer")
    monkeypatch.setenv("CST_PASSWORD", PASSWORD)
    said += cst("update", workspace.path, "--json").output
    stored = b"".join(path.read_bytes() for path in workspace.path.rglob("*") if path.is_file())
    for secret in ("s3cr", BASIC.split()[1]):
        assert secret not in said + caplog.text
        assert secret.encode() not in stored


def test_an_api_key_needs_no_rights_on_the_cluster(workspace, proxy, proxied, ca_file, monkeypatch):
    proxy.authorization = "ApiKey a2V5"
    proxy.fault = lambda call: (
        refusal(403, "security_exception", "") if call.path == "/" else proxy.forward(call)
    )
    monkeypatch.setenv("CST_CA_FILE", str(ca_file))
    monkeypatch.setenv("CST_API_KEY", "expired")
    assert "status 401" in cst("publish", workspace.path, *proxied.options, status=1).stderr
    cst("publish", workspace.path, *proxied.options, "--api-key", "a2V5")


def test_certificates_are_verified(languages, alias, authority, proxy, proxied, ca_file):
    search = "search", languages.path, "--from", "ko", "--id", "ko-101", "--password", PASSWORD
    assert "--ca-file" in cst(*search, *proxied.options, status=1).stderr
    with Proxy(alias.url, authority.issue_cert("elsewhere.example")) as impostor:
        options = replace(alias, url=impostor.url).options
        assert "CERTIFICATE_VERIFY_FAILED" in cst(*search, *options, "--ca-file", ca_file, status=1).stderr
    assert proxy.calls == impostor.calls == []
    assert "PEM" in cst(*search, *proxied.options, "--ca-file", __file__, status=2).stderr


def test_a_server_that_needed_no_secret_is_never_sent_one(workspace, alias, monkeypatch):
    with Proxy(alias.url) as proxy:
        cst("publish", workspace.path, *replace(alias, url=proxy.url).options)
        monkeypatch.setenv("CST_PASSWORD", PASSWORD)
        workspace.update()
    assert {authorization for *_, authorization in proxy.calls} == {None}


def test_the_wrong_engine_is_named(workspace, alias):
    other = {"elasticsearch": "OpenSearch", "opensearch": "Elasticsearch"}[alias.engine]
    error = cst("publish", workspace.path, *replace(alias, engine=other.lower()).options, status=2).stderr
    assert f"is not {other}" in error
    assert not alias.indices()


def test_an_old_elasticsearch_is_refused(workspace, alias):
    with ElasticsearchDouble(alias.url, version="8.11.0") as old:
        error = cst("publish", workspace.path, "--es", old.url, "--alias", alias.name, status=1).stderr
    assert "not 8.19 or later" in error or "the version must be 8 or 7" in error  # as client 8 or 9 learns


def test_serverless_is_refused_in_plain_words(workspace, alias):
    with ElasticsearchDouble(alias.url, flavor="serverless") as serverless:
        options = "--es", serverless.url, "--alias", alias.name
        assert "Serverless is not supported" in cst("publish", workspace.path, *options, status=2).stderr

        def hidden(call):
            if call.method == "PUT":
                reason = "Settings [index.number_of_shards] are not available when running in serverless mode"
                return refusal(400, "illegal_argument_exception", reason)
            return refusal(403, "security_exception", "") if call.path == "/" else serverless.forward(call)

        serverless.fault = hidden
        assert "Serverless is not supported" in cst("publish", workspace.path, *options, status=1).stderr


def test_a_serverless_source_is_refused_to_a_key_that_may_not_ask_what_it_is(company, alias):
    company.loaded().scheme = "es"
    with ElasticsearchDouble(alias.url, flavor="serverless") as serverless:
        denied = refusal(403, "security_exception", "")
        serverless.fault = lambda call: denied if call.path == "/" else serverless.forward(call)
        assert "Serverless is not supported" in company.index(url=serverless.url, status=2).stderr


def test_a_server_that_wants_signed_requests_is_named(workspace, alias):
    with Proxy(alias.url) as gateway:
        said = {"Message": "User: anonymous is not authorized to perform: es:ESHttpGet"}
        gateway.fault = lambda call: httpx.Response(403, json=said)
        options = replace(alias, url=gateway.url).options
        assert "signed requests" in cst("publish", workspace.path, *options, status=1).stderr


def test_a_source_is_read_with_a_login_that_is_never_stored(company, proxy, ca_file, monkeypatch):
    company.loaded()
    with_login = proxy.url.replace("//", "//indexer:s3cr%40t%2Fw%C3%B6rd@")
    said = company.index("--ca-file", ca_file, url=with_login).output
    said += cst("update", company.path, status=1).output
    assert "CST_PASSWORD" in said

    monkeypatch.setenv("CST_USERNAME", "indexer")
    monkeypatch.setenv("CST_PASSWORD", PASSWORD)
    said += cst("enrich", company.path).output + cst("update", company.path, "--json").output
    stored = b"".join(path.read_bytes() for path in company.path.rglob("*") if path.is_file())
    for secret in ("s3cr", BASIC.split()[1]):
        assert secret not in said and secret.encode() not in stored


def test_a_source_that_needed_no_secret_is_never_sent_one(company, alias, monkeypatch):
    company.loaded()
    with Proxy(alias.url) as proxy:
        company.index(url=proxy.url)
        monkeypatch.setenv("CST_PASSWORD", PASSWORD)
        company.update()
        assert {authorization for *_, authorization in proxy.calls} == {None}
        proxy.authorization = BASIC
        assert "No secret was sent" in cst("update", company.path, status=1).stderr


def test_these_tests_reach_a_server_with_tls_and_a_password(workspace, alias, proxy, ca_file, monkeypatch):
    given = {f"{alias.engine.upper()}_URL": proxy.url, "USERNAME": "indexer", "PASSWORD": PASSWORD}
    monkeypatch.delenv("CST_TEST_API_KEY", raising=False)
    for name, value in (given | {"CA_FILE": str(ca_file)}).items():
        monkeypatch.setenv(f"CST_TEST_{name}", value)
    with new_alias(alias.engine) as secured:
        cst("publish", workspace.path, *secured.options)
        assert secured.live()
    assert {authorization for *_, authorization in proxy.calls} == {BASIC}
