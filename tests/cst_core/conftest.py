import pytest

from tests.worlds import KNOWN, World, twin_texts, twins


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return World.of(tmp_path_factory.mktemp("world"), twin_texts(), twins(KNOWN), [(299, 299)], threads=1)
