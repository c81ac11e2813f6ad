import numpy as np
import pytest

import cst_search
from cst_query.sampling import AuditSample, stratified
from cst_search import InputError
from tests.examples import LANGUAGES, cst, pairs

TRUTH = {*pairs(), *pairs(LANGUAGES / "heldout.tsv")}


def labelled(index, path, count):
    rows = index.review(path, count).to_arrow().to_pylist()
    return [row | {"label": int((row["ko"], row["en"]) in TRUTH)} for row in rows]


def precision_at(index, threshold):
    """Of the pairs that were open when the sheet was drawn."""
    hits = {(hit.query, hit.target) for hit in index.match("ko", min_probability=threshold)} - {*pairs()}
    return len(hits & TRUTH) / len(hits), len(hits)


@pytest.mark.parametrize("size", [0, 1, 7, 20, 500])
def test_strata_cover_every_pair_once(size):
    random = np.random.default_rng(0)
    members, lasts = stratified(np.sort(random.random(size) ** 8 + 0.01)[::-1], 20, random)
    sizes = np.diff(lasts, prepend=-1)
    assert len(members) == min(size, 20) and sizes.sum() == size
    assert ((lasts - sizes < members) & (members <= lasts)).all()


def test_the_precision_is_delivered_though_the_probabilities_promise_too_much():
    random, promised = np.random.default_rng(0), np.linspace(1, 0.8, 5000)
    delivered, kept = [], []
    for _ in range(200):
        right = random.random(5000) < promised**2
        members, lasts = stratified(promised, 300, random)
        sample = AuditSample(np.diff(lasts, prepend=-1), right[members], np.zeros(300, bool))
        kept.append(sample.kept_at(0.85))
        delivered.append(not kept[-1] or right[: kept[-1]].mean() >= 0.85)
    assert np.mean(delivered) >= 0.95
    assert np.median(kept) > 2000


def test_a_clean_sample_obeys_the_rule_of_three():
    low, high = AuditSample(np.full(100, 10_000), np.ones(100, bool), np.zeros(100, bool)).interval()
    assert (low[-1], high[-1]) == pytest.approx((0.97, 1), abs=1e-3)


def test_a_sheet_of_every_hit_gives_the_exact_precision(languages, tmp_path):
    result = languages.evaluate(labelled(languages, tmp_path / "sheet.csv", 200), precision=0.8)
    found = result.figures
    assert (found["precision at threshold"], found["pairs kept"]) == pytest.approx(
        precision_at(languages, result.threshold)
    )
    assert 0.8 <= found["precision at least"] == found["precision at most"]
    assert found["labels needed"] == 0
    assert "Index it" in result.notes[-1]


def test_an_index_that_learned_from_the_sheet_finds_it_and_cuts_no_confirmed_pair(languages, tmp_path):
    rows, sheet = labelled(languages, tmp_path / "blank.csv", 15), tmp_path / "sheet.tsv"
    columns = "ko", "en", "label", "rank", "weight"
    lines = [columns, *([str(row[name]) for name in columns] for row in rows)]
    sheet.write_text("\n".join(map("\t".join, lines)))
    sources = [LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl"]
    taught = cst_search.build(sources, [LANGUAGES / "links.tsv", sheet], path=tmp_path / "index")
    result = taught.evaluate(precision=0.6)
    precision, kept = precision_at(taught, result.threshold)
    confirmed = {(row["ko"], row["en"]) for row in rows if row["label"]}
    assert precision >= 0.6 and len(confirmed) < kept <= result.figures["pairs kept"]
    assert confirmed <= {(hit.query, hit.target) for hit in taught.match("ko", min_probability=1)}
    assert not result.notes
    assert (
        f"--min-probability {result.threshold:.6f}" in cst("evaluate", taught.path, "--precision", 0.6).stderr
    )


def test_too_few_labels_give_no_threshold_but_a_number_of_labels(languages, tmp_path):
    rows = labelled(languages, tmp_path / "sheet.csv", 200)
    best = min(rows, key=lambda row: row["rank"])
    result = languages.evaluate(
        [row if row is best else row | {"label": None} for row in rows], precision=0.98
    )
    assert result.threshold is None and result.figures["labels"] == 1
    assert f"About {result.figures['labels needed']} more labels" in result.advice


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: [row | {"label": None} for row in rows], {}, "no labels yet"),
        (lambda rows: sorted(rows, key=lambda row: row["rank"])[::2], {}, "removed or added"),
        (lambda rows: [row | {"weight": "x"} for row in rows], {}, "record 1: 'weight'"),
        (list, {"source": "en"}, "from ko to en"),
        (list, {"score": "cst"}, "combined score"),
    ],
)
def test_mistakes_are_named(languages, tmp_path, change, options, message):
    rows = change(labelled(languages, tmp_path / "sheet.csv", 9))
    with pytest.raises(InputError, match=message):
        languages.evaluate(rows, **options)
