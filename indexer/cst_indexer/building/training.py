"""From a collection's sample to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from cst_core.arrays import Floats, Ints, Mask
from cst_core.combined import Bridge, Profile, TooLittleShared, train_bridge
from cst_core.corpus import WORDS, Corpus, Links, count_matches
from cst_core.linalg import document_frequencies
from cst_core.topics import ModelTooLarge, train_blda, train_cst
from cst_core.workers import Workers, blocks
from cst_indexer.arrow import to_arrow
from cst_indexer.building.detours import with_detours, with_matches
from cst_indexer.building.inputs import Collection
from cst_indexer.building.sampling import positions, renumbered, training_rows
from cst_indexer.encoder import encoded
from cst_indexer.errors import InputError
from cst_indexer.folder.spool import spool
from cst_indexer.model import WORD_VIEWS, Embedding, Model, Settings, Span
from cst_indexer.sources.filters import group_codes
from cst_indexer.words import Vocabulary

_FEW_LINKS = 100  # with fewer, the topics also learn from pairs that shared words reveal
_BATCH = 512


@dataclass(frozen=True)
class Embedded:
    """A model, and the documents that it has embedded so far."""

    model: Model
    embeddings: Sequence[Embedding]
    places: Sequence[Ints]  # per source, each document's row in its embedding, or -1


def train(collection: Collection, settings: Settings, scratch: Path, workers: Workers) -> Embedded:
    sources, seed = collection.sources, settings.topics.seed
    samples = training_rows([len(source) for source in sources], collection.links, seed)
    places = [positions(rows, len(source)) for source, rows in zip(sources, samples, strict=True)]
    groups = group_codes(settings.same, sources) if settings.same else None
    tables = [
        source.table if len(rows) == len(source) else source.table.take(to_arrow(rows))
        for source, rows in zip(sources, samples, strict=True)
    ]
    vocabulary, counts = Vocabulary.learn(tables, workers)
    corpora = []
    for number, (source, rows) in enumerate(zip(sources, samples, strict=True)):
        if not counts[number][WORDS].nnz:
            raise InputError(f"No document of {source.name} has a word. Check which column holds the text.")
        citations = source.citations[rows][:, rows]
        corpora.append(
            Corpus(vocabulary.keys, counts[number], citations, groups[number][rows] if groups else None)
        )
    links = [renumbered(each, places) for each in collection.links]
    try:
        model, embeddings = _Trainer(tables, corpora, links, settings, scratch, workers).run(vocabulary)
    except (ModelTooLarge, TooLittleShared) as error:
        raise InputError(str(error)) from error
    return Embedded(model, embeddings, places)


@dataclass(frozen=True)
class _Trainer:
    tables: Sequence[pa.Table]
    corpora: Sequence[Corpus]
    links: Sequence[Links]
    settings: Settings
    scratch: Path
    workers: Workers

    def run(self, vocabulary: Vocabulary) -> tuple[Model, list[Embedding]]:
        topics = self.settings.topics
        profiles = [
            Profile(corpus.counts, self._encoded(table))
            for corpus, table in zip(self.corpora, self.tables, strict=True)
        ]
        bridges = self._bridges([profile.dense for profile in profiles])
        links = self._topic_links(bridges)
        blda = train_blda(self.corpora, links, topics, self.workers)
        cst = train_cst(self.corpora, links, blda, topics, self.workers)
        spans = tuple(self._span(pair, bridge) for pair, bridge in sorted(bridges.items()))
        model = Model(vocabulary, _clues(self.corpora), blda, cst, spans, self.settings.encoder)
        return model, [self._embedded(model, *each) for each in enumerate(profiles)]

    def _encoded(self, table: pa.Table) -> dict[str, Floats]:
        def encode(rows: slice) -> dict[str, Floats]:
            return encoded(
                self.settings.encoder, *(table[name][rows].to_pylist() for name in ("title", "text"))
            )

        if not self.settings.encoder:
            return {}
        return spool(
            self.workers.stream(encode, blocks(len(table), _BATCH), "Running the encoder"), self.scratch
        )

    def _topic_links(self, bridges: dict[tuple[int, int], Bridge]) -> Sequence[Links]:
        known = count_matches(self.links)
        if known >= _FEW_LINKS or (known and self.settings.topics.paper):
            return self.links
        return [
            with_matches(Links.between(self.links, *pair), bridge.inferred)
            for pair, bridge in bridges.items()
        ]

    def _bridges(self, dense: Sequence[dict[str, Floats]]) -> dict[tuple[int, int], Bridge]:
        """The best linked pair of sources first, so that what it infers can link others through it."""
        bridges: dict[tuple[int, int], Bridge] = {}
        believed = {links.sources: links for links in self.links}
        pending = list(combinations(range(len(self.corpora)), 2))
        seed = self.settings.topics.seed
        while pending:
            options = (
                with_detours(Links.between(self.links, *pair), [*believed.values()]) for pair in pending
            )
            links = max(options, key=lambda each: (each.sources in believed, len(each.matches)))
            pending.remove(links.sources)
            first, second = links.sources
            ends = itemgetter(first, second)
            try:
                bridge = train_bridge(ends(self.corpora), ends(dense), links, self.workers, seed)
            except TooLittleShared:
                if bridges or pending:  # one pair that can be matched is enough for an index
                    continue
                raise
            bridges[first, second], believed[first, second] = bridge, with_matches(links, bridge.inferred)
        return bridges

    def _span(self, pair: tuple[int, int], bridge: Bridge) -> Span:
        def ids(side: int) -> pa.Table:
            heldout = bridge.heldout[side]
            queries = self.tables[pair[side]]["id"].take(to_arrow(heldout.rows))
            best = self.tables[pair[1 - side]]["id"].take(to_arrow(heldout.best.clip(0)))
            return pa.Table.from_arrays([queries, best], ["query", "best"])

        return Span(pair, bridge, (ids(0), ids(1)))

    def _embedded(self, model: Model, source: int, profile: Profile) -> Embedding:
        batches = blocks(len(self.corpora[source]), _BATCH)
        embeddings = self.workers.stream(
            lambda rows: model.embed_profile(source, profile[rows]), batches, "Projecting"
        )
        return spool(embeddings, self.scratch)


def _clues(corpora: Sequence[Corpus]) -> tuple[dict[str, Mask], ...]:
    own = [{view: document_frequencies(corpus.counts[view]) for view in WORD_VIEWS} for corpus in corpora]
    everywhere = {view: np.sum([each[view] for each in own], axis=0) for view in WORD_VIEWS}
    return tuple({view: everywhere[view] > np.minimum(each[view], 1) for view in WORD_VIEWS} for each in own)
