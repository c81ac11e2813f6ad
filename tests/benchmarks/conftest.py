import pytest

from benchmarks import tasks
from tests.examples import LANGUAGES


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """A task made of the examples."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "CACHE", tmp_path_factory.mktemp("cache"))
        sides = (tasks.Side(LANGUAGES / f"{name}.jsonl") for name in ("ko", "en"))
        train, test = LANGUAGES / "links.tsv", LANGUAGES / "heldout.tsv"
        task = tasks.Task("example", *sides, train, test, everything=train, one_to_one=True)
        yield task.split(tasks.read_pairs(train), tasks.read_pairs(test))
