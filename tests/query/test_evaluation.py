import random

import ir_measures
import pytest

import cst_search
from cst_query.evaluation import cross_validate, evaluate
from cst_query.measures import EvaluationOptions
from cst_search import InputError
from tests.examples import JARGON, LANGUAGES, cst, cst_rows, documents, pairs

HELDOUT = JARGON / "heldout.tsv"


def figures(index, *links, **options):
    return evaluate(index.searcher, links, EvaluationOptions(**options)).figures


def command(*arguments):
    return {row["measure"]: row["value"] for row in cst_rows("evaluate", *arguments)}


def new_hits(index, source, gold, **options):
    hits = index.match(source, ids=sorted({query for query, _ in gold}), k=100, **options)
    return [hit for hit in hits if not hit.known]


@pytest.mark.parametrize("score", ["combined", "cst", "blda"])
@pytest.mark.parametrize("source", ["papers", "patents"])
def test_ranking_figures_are_those_of_ir_measures(jargon, source, score):
    gold = [pair if source == "papers" else pair[::-1] for pair in pairs(HELDOUT)]
    run = [
        ir_measures.ScoredDoc(h.query, h.target, -h.rank) for h in new_hits(jargon, source, gold, score=score)
    ]
    found = figures(jargon, HELDOUT, source=source, score=score)
    for ours, theirs in {"MAP": "AP", "MRR": "RR", "P@1": "P@1", "P@3": "P@3", "R@10": "R@10"}.items():
        measure = ir_measures.parse_measure(theirs)
        expected = measure.calc_aggregate([ir_measures.Qrel(*pair, 1) for pair in gold], run)
        assert found[ours] == pytest.approx(expected)


def test_the_threshold_gives_the_wanted_precision_in_a_search(jargon):
    gold, found = pairs(HELDOUT), figures(jargon, HELDOUT, precision=0.5)
    for cut, suffix in (0.5, ""), (found["threshold for precision 0.5"], " at threshold"):
        called = [
            (hit.query, hit.target) in gold for hit in new_hits(jargon, "papers", gold, min_probability=cut)
        ]
        assert found["precision" + suffix] == pytest.approx(sum(called) / max(len(called), 1))
        assert found["recall" + suffix] == pytest.approx(sum(called) / len(gold))
    assert found["precision at threshold"] >= 0.5


def test_known_links_are_left_out_and_counted(jargon):
    mixed = evaluate(jargon.searcher, [HELDOUT, JARGON / "links.tsv"], EvaluationOptions())
    assert mixed.figures == figures(jargon, HELDOUT) | {"links left out": len(pairs(JARGON / "links.tsv"))}
    assert "already knows" in mixed.notes[-1]


def test_known_links_alone_are_refused(languages):
    assert "--folds" in cst("evaluate", languages.path, "--links", LANGUAGES / "links.tsv", status=2).stderr


def test_links_that_follow_through_a_third_source_count_as_known(tmp_path):
    copies = [row | {"id": f"copy-{row['id']}"} for row in documents("en")]
    links = [*pairs(), *((en, f"copy-{en}") for _, en in pairs())]
    index = cst_search.build(
        {"ko": documents("ko"), "en": documents("en"), "copy": copies}, links, path=tmp_path
    )
    gold = [(ko, f"copy-{en}") for ko, en in [*pairs(), *pairs(LANGUAGES / "heldout.tsv")]]
    found = figures(index, gold)
    assert (found["links"], found["links left out"]) == (20, 40)
    with pytest.raises(InputError, match="--from and --to"):
        figures(index, [*gold, *pairs(LANGUAGES / "heldout.tsv")])


def test_a_non_match_judges_only_its_own_pair(languages):
    (query, _), *gold = pairs(LANGUAGES / "heldout.tsv")
    rows = [{"ko": ko, "en": en, "label": 1} for ko, en in gold]
    refuted = {"ko": query, "en": languages.search("ko", id=query)[2].target, "label": 0}
    plain, refuting = (figures(languages, links, precision=1e-6) for links in (rows, [*rows, refuted]))
    assert refuting["MAP"] == plain["MAP"]
    called = [
        len(gold) * found["recall at threshold"] / found["precision at threshold"]
        for found in (plain, refuting)
    ]
    assert called[1] == pytest.approx(called[0] + 1)
    assert "labelled pairs" not in plain


def test_with_non_matches_the_labelled_pairs_are_counted_alone(jargon):
    gold = pairs(HELDOUT)
    listed = [hit for hit in new_hits(jargon, "papers", gold) if hit.rank % 2]
    labels = {(hit.query, hit.target): (hit.query, hit.target) in gold for hit in listed}
    labels[pairs(JARGON / "links.tsv")[0]] = False
    found = figures(jargon, [{"papers": a, "patents": b, "label": label} for (a, b), label in labels.items()])
    called = [labels[hit.query, hit.target] for hit in listed if hit.probability >= 0.5]
    assert found["labelled pairs"] == len(listed)
    assert found["F1 on labelled pairs"] == pytest.approx(
        2 * sum(called) / (len(called) + sum(labels.values()))
    )
    assert sum(called)


def test_k_cuts_the_ranking_and_blda_has_no_even_odds(jargon):
    found = command(jargon.path, "--links", HELDOUT, "-k", 2, "--score", "blda", "--to", "papers")
    assert [name for name in found if "@" in name] == ["P@1", "P@2", "R@1", "R@2"]
    assert found["queries"] == len({patent for _, patent in pairs(HELDOUT)})
    assert found["F1"] is None


def test_cross_validation_scores_every_link_once_and_leaves_the_index_alone(jargon):
    before = sorted(jargon.path.rglob("*"))
    found, links = command(jargon.path, "--folds", 3), pairs(JARGON / "links.tsv")
    assert (found["links"], found["queries"]) == (len(links), len({paper for paper, _ in links}))
    assert found["links left out"] == 0
    assert found["MAP"] > 0.3
    assert sorted(jargon.path.rglob("*")) == before


def test_cross_validation_cannot_find_links_that_mean_nothing(languages):
    korean, english = zip(*pairs(), strict=True)
    shuffled = [*zip(korean, random.Random(0).sample(english, len(english)), strict=True)]
    assert cross_validate(languages.searcher, 2, [shuffled], EvaluationOptions()).figures["MAP"] < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--links FILE"),
        (["--folds", 1], "2 to 20 folds"),
        (["--folds", 500], "2 to 20 folds"),
        (["--links", HELDOUT, "--precision", 90], "precision lies"),
        (["--links", HELDOUT, "-k", 0], "k must lie"),
        (["--links", HELDOUT, "--from", "books"], "no source 'books'"),
        (["--folds", 2, "--from", "papers", "--to", "papers"], "another source"),
        (["--links", LANGUAGES / "heldout.tsv"], "unknown id"),
    ],
)
def test_mistakes_are_named(jargon, arguments, message):
    assert message in cst("evaluate", jargon.path, *arguments, status=2).stderr
