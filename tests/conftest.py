"""The example indexes, built once. Tests that change an index build their own."""

import os

import pytest

import cst_search
from tests.examples import JARGON, LANGUAGES
from tests.shops import links, listings


def pytest_sessionfinish(session):
    """Where the data, the server and the browser are all provided, a skip means that a test went unrun."""
    if os.environ.get("CST_TEST_NO_SKIPS") and session.config.pluginmanager.get_plugin(
        "terminalreporter"
    ).stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def languages(tmp_path_factory):
    sources = [LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl"]
    return cst_search.build(sources, LANGUAGES / "links.tsv", path=tmp_path_factory.mktemp("languages"))


@pytest.fixture(scope="session")
def jargon(tmp_path_factory):
    sources = [JARGON / "papers.csv", JARGON / "patents.csv"]
    return cst_search.build(sources, JARGON / "links.tsv", path=tmp_path_factory.mktemp("jargon"))


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    return cst_search.build(listings(400), links(range(150)), path=tmp_path_factory.mktemp("shops"))
