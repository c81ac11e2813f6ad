"""From a collection's sample to a model."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, combinations, zip_longest
from operator import itemgetter
from random import Random

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.corpus import WORDS, Corpus, Links, count_matches, with_pivot_links
from cst_core.ranking.records import ColumnPair, Excerpts, Records, Sample, column_view
from cst_core.ranking.scorer import PHRASE, SENTENCE
from cst_core.ranking.signals.conflicts import RECORD
from cst_core.retrieval.segments import Segmented, positions
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.sparse import document_frequencies, first_columns
from cst_core.topics import ModelTooLarge, train_blda, train_cst
from cst_core.training.relation import TooLittleShared
from cst_core.training.train import Trained, train_pair
from cst_core.workers import Workers, blocks
from cst_indexer.arrow import to_arrow
from cst_indexer.building.assembly import embeddings_of
from cst_indexer.building.evidence import of_one_kind, pair_columns
from cst_indexer.building.excerpts import sentences_of, typed_queries
from cst_indexer.building.inputs import Collection
from cst_indexer.building.sampling import renumbered, training_rows
from cst_indexer.errors import InputError
from cst_indexer.model import RELATIONS, WORD_VIEWS, Batch, Model, Settings, SourcePair
from cst_indexer.words import Vocabulary, learn_dictionary
from cst_indexer.words.views import VIEWS

_FEW_LINKS = 100  # with fewer, the topics also learn from the pairs that self-training finds
_BATCH = 512

Ends = tuple[int, int]


def train(
    collection: Collection, settings: Settings, embeddings: Sequence[Segmented[Vectors]], workers: Workers
) -> tuple[Model, list[dict[str, Vectors] | None]]:
    """The model, and the vectors of each source of which it has seen every document and kept every word."""
    for name in settings.ignored:
        if all(name not in source.fields for source in collection.sources):
            fields = sorted({field for source in collection.sources for field in source.fields})
            raise InputError(
                f"No source has a field {name!r} to ignore. The fields are: {', '.join(fields) or 'none'}."
            )
    try:
        return _Training(collection, settings, embeddings, workers).run()
    except (ModelTooLarge, TooLittleShared) as error:
        raise InputError(str(error)) from error


class _Training:
    """The sample of each source, analysed."""

    def __init__(
        self,
        collection: Collection,
        settings: Settings,
        embeddings: Sequence[Segmented[Vectors]],
        workers: Workers,
    ) -> None:
        self.sources, self.settings, self.workers = collection.sources, settings, workers
        self.samples = training_rows([*map(len, self.sources)], collection.links, settings.topics.seed)
        places = [
            positions(rows, len(source)) for source, rows in zip(self.sources, self.samples, strict=True)
        ]
        self.links = [renumbered(each, places) for each in collection.links]
        self.blocks = [
            codes[rows] for codes, rows in zip(collection.blocks(settings.same), self.samples, strict=False)
        ]
        self.citations = [
            source.citations[rows][:, rows] for source, rows in zip(self.sources, self.samples, strict=True)
        ]
        self.notes: list[str] = []
        self.columns = of_one_kind(
            {ends: self._paired(ends) for ends in combinations(range(len(self.sources)), 2)}
        )
        self.evidence = tuple(map(self._evidence, range(len(self.sources))))
        self.batches = [
            Batch.of(source, rows, self.evidence[number], embeddings_of(embeddings, number, rows))
            for number, (source, rows) in enumerate(zip(self.sources, self.samples, strict=True))
        ]
        self.vocabulary, self.records = self._analysed()

    def run(self) -> tuple[Model, list[dict[str, Vectors] | None]]:
        trained, topics = self._pairs(), self.settings.topics
        links = self._topic_links(trained)
        blda = train_blda(self.corpora, links, topics, self.workers)
        cst = train_cst(self.corpora, links, blda, topics, self.workers)
        pairs = tuple(self._source_pair(ends, each) for ends, each in sorted(trained.items()))
        names = tuple(source.name for source in self.sources)
        model = Model(
            names, self.vocabulary, self.evidence, self._shared_terms(), blda, cst, pairs, tuple(self.notes)
        )

        def vectors(source: int) -> dict[str, Vectors] | None:
            late = self.records[source].counts[WORDS].indices.max() >= len(self.vocabulary.words)
            if len(self.samples[source]) < len(self.sources[source]) or (late and not topics.paper):
                return None
            ready = {key: trained[pair.sources].vectors[side] for key, pair, side in model.sides(source)}
            spaces = model.encode(source, self.records[source], ready)
            fitted = cst.with_fitted(
                source, np.arange(len(self.samples[source])), spaces["cst"]["cst"].floats()
            )
            return spaces | {"cst": spaces["cst"] | {"cst": Dense.of(fitted)}} if topics.paper else spaces

        return model, self.workers.map(vectors, range(len(names)), "Projecting")

    def _paired(self, ends: Ends) -> tuple[ColumnPair, ...]:
        pick, ignored = itemgetter(*ends), {*self.settings.ignored, self.settings.same or ""}
        columns, notes = pair_columns(
            pick(self.sources), pick(self.samples), Links.between(self.links, *ends).matches, ignored
        )
        self.notes += notes
        return columns

    def _evidence(self, source: int) -> dict[str, str]:
        kinds = {
            column.names[ends.index(source)]: column.kind
            for ends, columns in self.columns.items()
            if source in ends
            for column in columns
        }
        return {name: kinds[name] for name in self.sources[source].fields if name in kinds}

    def _analysed(self) -> tuple[Vocabulary, list[Records]]:
        dictionary = learn_dictionary(
            [
                f"{title}\n{text[:2000]}"
                for batch in self.batches
                for title, text in zip(batch.cells["title"], batch.cells["text"], strict=True)
            ]
        )
        parts = [*zip(self.batches, self.evidence, strict=True)]
        texts = [
            [batch.texts(evidence, dictionary, rows) for rows in blocks(len(batch), _BATCH)]
            for batch, evidence in parts
        ]
        views = [
            *VIEWS,
            *(column_view(column, unit) for column in ("title", RECORD) for unit in ("words", "codes")),
        ]
        vocabulary, counts = Vocabulary.learn(texts, [views] * len(texts), self.workers)
        for source, counted in zip(self.sources, counts, strict=True):
            if not counted[WORDS].nnz:
                raise InputError(
                    f"No document of {source.name} has a word. Check which column holds the text."
                )
        return vocabulary, [
            batch.records(evidence, vocabulary, counted)
            for (batch, evidence), counted in zip(parts, counts, strict=True)
        ]

    @cached_property
    def corpora(self) -> list[Corpus]:
        keys = self.vocabulary.keys
        return [
            Corpus(keys, {WORDS: first_columns(records.counts[WORDS], len(keys[WORDS]))}, citations, blocks)
            for records, citations, blocks in zip_longest(self.records, self.citations, self.blocks)
        ]

    def _topic_links(self, trained: dict[Ends, Trained]) -> Sequence[Links]:
        known = count_matches(self.links)
        if known >= _FEW_LINKS or (known and self.settings.topics.paper):
            return self.links
        return [
            Links.between(self.links, *ends).with_matches(each.inferred) for ends, each in trained.items()
        ]

    def _pairs(self) -> dict[Ends, Trained]:
        """The best linked pair of sources first, so that what it infers can link others through it."""
        trained: dict[Ends, Trained] = {}
        believed, pending = {links.sources: links for links in self.links}, [*self.columns]
        while pending:
            options = (
                with_pivot_links(Links.between(self.links, *ends), [*believed.values()]) for ends in pending
            )
            links = max(options, key=lambda each: (each.sources in believed, len(each.matches)))
            pending.remove(ends := links.sources)
            relation = RELATIONS[self.settings.relation] if self.settings.relation else None
            try:
                trained[ends] = train_pair(
                    self._sample(links), links, Links.between(self.links, *ends), relation
                )
            except TooLittleShared:
                if trained or pending:  # one pair that can be matched is enough for an index
                    continue
                raise
            believed[ends] = links.with_matches(trained[ends].inferred)
        return trained

    def _sample(self, links: Links) -> Sample:
        pick, sizes = (
            itemgetter(*links.sources),
            {view: len(keys) for view, keys in self.vocabulary.keys.items()},
        )
        return Sample(
            pick(self.records),
            sizes,
            self.columns[links.sources],
            pick(self.citations),
            pick(self.blocks) if self.blocks else None,
            tuple(partial(self._typed, source) for source in links.sources),
            tuple(partial(self._sentences, source) for source in links.sources),
            links.matches,
            self.settings.topics.seed,
            self.workers,
        )

    def _typed(self, source: int, rows: Ints) -> dict[str, Excerpts]:
        cells, random = self.batches[source].cells, Random(self.settings.topics.seed)
        made = [
            (row, query)
            for row in rows.tolist()
            for query in typed_queries(cells["title"][row], cells["text"][row], random)
            if query
        ]
        origins, texts = np.array([row for row, _ in made], np.int32), [query for _, query in made]
        batch = Batch.typed(texts)
        kinds = batch.kinds(self.vocabulary.dictionary)
        return {
            kind: Excerpts(
                origins[chosen],
                batch[chosen]
                .embedded(self.settings.encoder, kind)
                .records(self.evidence[source], self.vocabulary),
            )
            for kind in (PHRASE, SENTENCE)
            if len(chosen := np.flatnonzero(kinds == kind))
        }

    def _sentences(self, source: int, rows: Ints, most: int) -> Excerpts:
        found = [sentences_of(self.batches[source].cells["text"][row], most) for row in rows.tolist()]
        batch = Batch.typed([*chain.from_iterable(found)])
        return Excerpts(np.repeat(rows, [*map(len, found)]), batch.records({}, self.vocabulary))

    def _source_pair(self, ends: Ends, trained: Trained) -> SourcePair:
        def ids(side: int) -> pa.Table:
            heldout = trained.heldout[side]
            rows = self.samples[ends[side]][heldout.rows], self.samples[ends[1 - side]][heldout.best]
            columns = [
                self.sources[source].table["id"].take(to_arrow(each))
                for source, each in zip((ends[side], ends[1 - side]), rows, strict=True)
            ]
            return pa.Table.from_arrays(columns, ["query", "best"])

        self.notes += self._findings(ends, trained)
        return SourcePair(ends, trained.model, self.columns[ends], trained.heldout, (ids(0), ids(1)))

    def _findings(self, ends: Ends, trained: Trained) -> Iterator[str]:
        first, second = (self.sources[source].name for source in ends)
        exclusive = trained.model.exclusive
        relation = next(name for name, sides in RELATIONS.items() if sides == tuple(map(round, exclusive)))
        doubt = ", but not clearly" * any(0.1 < each < 0.9 for each in exclusive)
        how = "as given" if self.settings.relation else f"inferred{doubt}; --relation overrides it"
        yield f"{first} to {second} is {relation} ({how})."
        if not trained.representative:
            yield (
                f"The links between {first} and {second} were not drawn evenly from both, so asked from one "
                "side the ranking leans less on them, and its probabilities are low."
            )
        paired = (" / ".join(dict.fromkeys(column.names)) for column in self.columns[ends])
        yield f"Evidence between {first} and {second}: {', '.join(['title', 'text', *paired])}."

    def _shared_terms(self) -> tuple[dict[str, Mask], ...]:
        def holders(counts: Sparse, view: str) -> Ints:
            return np.append(document_frequencies(first_columns(counts, len(self.vocabulary.keys[view]))), 0)

        own = [{view: holders(records.counts[view], view) for view in WORD_VIEWS} for records in self.records]
        everywhere = {view: np.sum([each[view] for each in own], axis=0) for view in WORD_VIEWS}
        return tuple(
            {view: everywhere[view] > np.minimum(each[view], 1) for view in WORD_VIEWS} for each in own
        )
