"""The quality benchmarks run, on a task made of the examples."""

import numpy as np

from benchmarks import quality, review
from benchmarks.papers import deciding, ranking
from benchmarks.papers.study import Study, corpora_of
from benchmarks.tasks import read_pairs


def test_a_target_that_a_training_link_took_is_skipped(task):
    partners = task.gold.indices[:, None]
    taken = np.full_like(partners, task.rows_of(task.known)[0, 1])
    assert task.mean_average_precision(np.hstack([taken, partners])) == 1
    assert task.mean_average_precision(np.hstack([np.roll(partners, 1), partners])) == 0.5


def test_the_validation_split_is_cut_from_the_training_links(task):
    split = task.validation()
    assert (
        sorted(split.known + read_pairs(split.test))
        == sorted(read_pairs(split.everything))
        == sorted(task.known)
    )
    assert len(split.asked) == len(task.known) // 3
    assert split.withheld == set(task.asked)


def test_the_product_is_measured_and_its_index_kept(task):
    assert quality.ours(task, task.index()) > 0.5
    assert task.index().searcher.snapshot.version == task.index().searcher.snapshot.version
    assert quality.calibration(task.without_half_of_the_answers())[0] <= 0.5


def test_a_review_is_simulated(task):
    _, _, before, reviewed, found, _, _ = review.teaching(task, seed=0)
    assert found > 0
    assert min(before, reviewed) > 0.5


def test_the_methods_of_the_paper_run(task):
    study = Study.of(task)
    for method in ranking.METHODS.values():
        assert ranking.judge(study, method(study), pooled=True).mean_average_precision() > 0
    fold = deciding.Deciders(study, corpora_of([task.queries, task.targets], text=False))
    assert {deciding.METHODS[name](fold).wanted for name in ("title only", "LFG+CST")} == {20}


def test_the_papers_splits_hide_every_link_that_they_do_not_give(task):
    study = Study.of(task)
    splits = [study.by_relation(), *study.folds(3)]
    assert [len(split.matches) for split in splits] == [18, 40, 40, 40]
    for split in splits:
        assert sorted([*split.matches.tolist(), *split.hidden.tolist()]) == sorted(
            [*study.matches.tolist(), *study.hidden.tolist()]
        )
