import pytest

from cst_indexer.errors import InputError
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.source_index import parse_url
from tests.examples import cst


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("https://ann:hunter2@Search.example/es/", "https://search.example:443/es"),
        ("http://localhost:9200/", "http://localhost:9200"),
        ("http://[::1]", "http://[::1]:80"),
    ],
)
def test_a_url_is_kept_without_its_login(typed, kept):
    server = Server(typed, "news")
    assert server.url == kept
    assert "hunter2" not in repr(server)


@pytest.mark.parametrize(
    "url",
    [
        "ann:hunter2@localhost:9200",
        "https://ann:hunter2/x@localhost",
        "https://ann:12/hunter2@localhost",
        "https://ann:12#hunter2@localhost",
        "https://localhost?key=hunter2",
        "https://ann:hunter2@[",
        "",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError) as refusal:
        Server(url, "news")
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__context__ is None


@pytest.mark.parametrize("alias", ["", "News", "*", "a,b", "_all", "a/b", "news--previous", "x" * 201])
def test_an_alias_names_one_thing(alias):
    with pytest.raises(InputError, match="cannot be an alias"):
        Server("http://localhost:9200", alias)


def test_the_names_of_elasticsearchs_data_streams_are_refused():
    with pytest.raises(InputError, match="data streams"):
        Server("http://localhost:9200", "logs-en")
    assert Server("http://localhost:9200", "logsen").alias == "logsen"


def test_secrets_travel_unencrypted_only_on_loopback_or_when_allowed():
    secret = Credentials(api_key="a2V5\n")
    for url in (
        "https://search.example",
        "http://localhost:9200",
        "http://127.0.0.1:9200",
        "http://[::1]:9200",
    ):
        assert Server(url, "news").authorization(secret) == {"authorization": "ApiKey a2V5"}
    remote = Server("http://127.0.0.1.example:9200", "news")
    with pytest.raises(InputError, match="unencrypted"):
        remote.authorization(secret)
    assert remote.authorization(Credentials()) == {}
    assert remote.authorization(Credentials(api_key="a2V5", allow_http=True))


def test_a_secret_that_is_given_hides_the_environments(monkeypatch):
    monkeypatch.setenv("CST_API_KEY", "a2V5")
    monkeypatch.setenv("CST_PASSWORD", "old")
    assert Credentials().completed().api_key == "a2V5"
    given = Credentials(password="new").completed()
    assert (given.api_key, given.password) == (None, "new")


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--alias", "news"),
        ("--es", "http://localhost:9200"),
        ("--es", "http://localhost:9200", "--opensearch", "http://localhost:9200", "--alias", "news"),
    ],
)
def test_publish_needs_one_server_and_an_alias(tmp_path, options):
    assert "--alias NAME" in cst("publish", tmp_path, *options, status=2).stderr


@pytest.mark.parametrize(
    "url",
    [
        "https://ann:hunter2@localhost:9200/docs",
        "es+https://ann:hunter2@localhost:9200",
        "es+https://ann:hunter2/x@localhost/docs",
        "es+https://ann:hun/ter2?hunter2@localhost/docs",
        "es+https://ann:hunter2@localhost/docs-*",
        "es+https://ann:hunter2@localhost/_all",
        "es+https://ann:hunter2@localhost/..",
        "es+https://localhost/docs?password=hunter2",
    ],
)
def test_a_malformed_source_is_refused_without_being_quoted(url):
    with pytest.raises(InputError) as refusal:
        parse_url(f"en={url}", Credentials())
    assert "hunter2" not in str(refusal.value)


def test_a_source_is_named_after_its_index():
    name, source = parse_url("opensearch+https://localhost/es/logs-en/?q=lang:en", Credentials())
    assert (name, source.server.url) == ("logs-en", "https://localhost:443/es")
    assert source.query == {"query_string": {"query": "lang:en"}}
    assert parse_url("en=docs/en.jsonl", Credentials()) is None


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf"])
def test_every_takes_a_sensible_pause(languages, seconds):
    assert "--every takes" in cst("update", languages.path, "--every", seconds, status=2).stderr
