"""Plain Vietnamese names, on real articles whose anchors are of other names."""

import pytest

from benchmarks.linking import Dataset
from benchmarks.tasks import load_tasks
from tests.shared_data import needs_data

pytestmark = needs_data


@pytest.fixture(scope="module")
def linker():
    dataset = Dataset.of(*load_tasks(["wiki-vi-en"]))
    return dataset.index(topics=64).linker("vi", aliases=dataset.aliases, anchors=dataset.anchors)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("trí tuệ nhân tạo", "Artificial intelligence"),
        ("Thế chiến thứ hai", "World War II"),
        ("Trung Quốc", "China"),
    ],
)
def test_a_plain_name_is_linked_without_a_context(linker, name, title):
    assert linker(name).title == title
