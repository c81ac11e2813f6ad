"""The shapes and the typed searches are what their names say, and are measured."""

from dataclasses import replace

import pytest

from benchmarks import shapes, typed
from benchmarks.tasks import Side, read_pairs
from tests.examples import write_documents
from tests.shops import links, listings


@pytest.mark.parametrize("name", sorted(shapes.SHAPES.keys() - {"unrelated", "reviewed"}))
def test_a_shape_scores_no_pair_that_it_gives(task, name):
    shaped = shapes.SHAPES[name](task).task
    for asking in (shaped, shaped.turned()):
        hidden = read_pairs(asking.test)
        assert not set(hidden) & set(asking.known)
        assert asking.held(hidden) == hidden


def test_a_reviewed_sheet_gives_true_links_and_the_rest_is_scored(task, tmp_path):
    sides = [Side(write_documents(tmp_path / f"{name}.jsonl", rows)) for name, rows in listings(300).items()]
    true = links(range(300))
    shaped = shapes.reviewed(replace(task, queries=sides[0], targets=sides[1]).split([], true)).task
    assert shaped.known and sorted([*shaped.known, *read_pairs(shaped.test)]) == true


def test_without_a_true_pair_one_document_of_each_is_left(task):
    shaped = shapes.SHAPES["no-true-pair"](task).task
    for query, target in read_pairs(task.everything):
        assert (query in shaped.queries.rows) != (target in shaped.targets.rows)


def test_many_partners_are_versions_of_the_true_one(task):
    true = read_pairs(shapes.many_partners(task).task.everything)
    originals = {(query, target.rpartition("-")[0]) for query, target in true}
    assert len(true) == 4 * len(originals) > 0
    assert originals <= set(read_pairs(task.everything))


def test_a_shape_is_measured_from_both_sources(task):
    rows = [dict(zip(shapes.COLUMNS, row, strict=True)) for row in shapes.rows(task, "random")]
    assert [row["from"] for row in rows] == ["ko", "en"]
    assert all(row["true pairs"] == len(task.asked) and row["best hit right"] > 0.3 for row in rows)


def test_the_index_never_sees_a_document_whose_title_is_typed(task):
    searches = typed.titles(task)
    assert len(searches.texts) == searches.pool.sum() == len(task.asked)
    index = searches.task.index()
    assert index.sources["ko"] == len(task.queries) - len(task.asked)
    once, twice = (
        replace(searches, texts=texts).ask(index, filter="pool=test").rows
        for texts in (searches.texts, [f"{text} " for text in searches.texts[::-1]] + searches.texts)
    )
    assert twice.tolist() == once[::-1].tolist() + once.tolist()
    assert searches.pool[once[once >= 0]].all()
