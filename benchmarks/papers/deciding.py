"""The paper's Table 3: methods that call pairs a match or not."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from benchmarks.papers.study import PUBLISHED, InnerProducts, Study
from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS, Corpus
from cst_core.metrics import Decisions, right_hits
from cst_core.sparse import pair_matrix
from cst_core.structure import factor_graph

_MOST_EXAMPLES = 1000
_SVM_CANDIDATES = 5  # per feature
_CROSS_LINGUAL = replace(PUBLISHED, own_ratio=2)  # the paper's choice for this table


@dataclass(frozen=True)
class Deciders:
    """One fold of a task whose documents have titles and `links`."""

    study: Study
    titles: list[Corpus]

    def title_only(self) -> Decisions:
        """A match is a target whose title has exactly the words of the query's translated title."""
        holders = defaultdict(list)
        for row, words in enumerate(self.titles[1].counts[WORDS].tolil().rows):
            holders[frozenset(words)].append(row)
        translated = _translated(self.titles, self.study.matches)[self.study.asked].tolil().rows
        called = [holders[frozenset(words)] if words else [] for words in translated]
        width = max(1, *map(len, called))
        return self._judge(np.array([rows + [-1] * (width - len(rows)) for rows in called]))

    def svm(self) -> Decisions:
        """LIBSVM on the agreement of translated titles, of out-links and of in-links."""
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVC

        candidates, features = self._described(self._blind, self._examples)
        right = right_hits(candidates, self.study.matrix(self.study.matches)[self._examples])
        model = make_pipeline(StandardScaler(), SVC()).fit(features[candidates >= 0], right[candidates >= 0])
        candidates, features = self._described(self.study, self.study.asked)
        called = candidates >= 0
        called[called] = model.predict(features[called])
        return self._judge(np.where(called, candidates, -1))

    def lfg(self, content: Callable[[Study], InnerProducts] | None = None) -> Decisions:
        """The factor graph over the pairs whose links agree most, with `content` as one more feature."""
        study, candidates, examples, scores = self.study, self._linked_alike, self._examples, None
        if content:
            scores = content(study).of(study.everyone, candidates)
            scores[examples] = content(self._blind).of(examples, candidates[examples])
        known, one_to_one = study.known(study.matches), study.task.one_to_one
        marginals = factor_graph(candidates, scores, known, one_to_one=one_to_one, examples=examples)
        return self._judge(np.where(marginals >= 0.5, candidates, -1)[study.asked])

    @cached_property
    def _examples(self) -> Ints:
        """The linked queries that classifiers learn from."""
        return np.unique(self.study.matches[:, 0])[::2][:_MOST_EXAMPLES]

    @cached_property
    def _blind(self) -> Study:
        """The source of the examples' features: it does not know their links."""
        matches = self.study.matches
        return replace(self.study, matches=matches[~np.isin(matches[:, 0], self._examples)])

    @cached_property
    def _linked_alike(self) -> Ints:
        outward, inward = _link_agreements(self.study)
        sides = (outward.queries, inward.queries), (outward.targets, inward.targets)
        both = InnerProducts(*(sparse.hstack(side, "csr") for side in sides))
        return _agreeing(both, self.study.everyone, 100)

    def _described(self, study: Study, rows: Ints) -> tuple[Ints, Floats]:
        """The best free targets by any one feature, [rows, k], and their features, [rows, k, features]."""
        titles = _cosine(_translated(self.titles, study.matches), self.titles[1].counts[WORDS])
        features = [titles, *_link_agreements(study)]
        candidates = np.sort(np.hstack([_agreeing(feature, rows, _SVM_CANDIDATES) for feature in features]))
        candidates[:, 1:][np.diff(candidates) == 0] = -1
        candidates = _free(study, candidates)
        return candidates, np.stack([feature.of(rows, candidates) for feature in features], axis=-1)

    def _judge(self, called: Ints) -> Decisions:
        """`called` is [asked queries, any], padded with -1."""
        study = self.study
        called, gold = _free(study, called), study.matrix(study.hidden)[study.asked]
        return Decisions(int(right_hits(called, gold).sum()), int((called >= 0).sum()), gold.nnz)


METHODS: dict[str, Callable[[Deciders], Decisions]] = {
    "title only": Deciders.title_only,
    "SVM": Deciders.svm,
    "LFG": Deciders.lfg,
    "LFG+LDA": lambda fold: fold.lfg(lambda _: fold.study.lda),
    "LFG+CST": lambda fold: fold.lfg(lambda study: study.cst(_CROSS_LINGUAL)),
}


def _free(study: Study, rows: Ints) -> Ints:
    """Where links are one-to-one, -1 for the targets that known links took."""
    return np.where(np.isin(rows, study.matches[:, 1]) & study.task.one_to_one, -1, rows)


def _agreeing(cosine: InnerProducts, rows: Ints, k: int) -> Ints:
    best = cosine.best(rows, k)
    return np.where(cosine.of(rows, best) > 0, best, -1)


def _link_agreements(study: Study) -> list[InnerProducts]:
    """Of out-links and of in-links: the query's, carried across by known matches, against the target's."""
    ours, theirs = (corpus.citations for corpus in study.corpora)
    known = study.matrix(study.matches)
    return [_cosine(ours @ known, theirs), _cosine(ours.T @ known, theirs.T)]


def _cosine(queries: Sparse, targets: Sparse) -> InnerProducts:
    from sklearn.feature_extraction.text import TfidfTransformer

    weighting = TfidfTransformer(sublinear_tf=True).fit(targets)
    return InnerProducts(*(sparse.csr_array(weighting.transform(each)) for each in (queries, targets)))


def _translated(titles: list[Corpus], matches: Ints) -> Sparse:
    """The queries' titles, word by word.

    A word that no target uses becomes the one that it meets most in matched titles, by Dice's coefficient.
    """
    ours, theirs = (corpus.counts[WORDS].sign() for corpus in titles)
    first, second = ours[matches[:, 0]], theirs[matches[:, 1]]
    dice = (first.T @ second).tocoo()
    dice.data /= first.sum(axis=0)[dice.row] + second.sum(axis=0)[dice.col]
    words = np.arange(ours.shape[1])
    foreign = (theirs.sum(axis=0) == 0) & (dice.sum(axis=1) > 0)
    return ours @ pair_matrix(np.c_[words, np.where(foreign, dice.tocsr().argmax(axis=1), words)], dice.shape)
