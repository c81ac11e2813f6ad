"""The vectors that an index keeps of its documents. A first build and a nightly one share this."""

from collections.abc import Mapping, Sequence
from functools import partial

from cst_core.arrays import Floats, Ints
from cst_core.ranking.scorer import DOCUMENT
from cst_core.retrieval.segments import Segmented, stack
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.workers import Workers, blocks
from cst_indexer.building import merging
from cst_indexer.building.merging import copied, merged, with_new_segments
from cst_indexer.folder.versions import Draft
from cst_indexer.model import Batch, Model
from cst_indexer.sources.source import Source
from cst_indexer.stores.spaces import Searchable, SourceVectors, Space, indexed
from cst_indexer.words.speller import Speller

_BATCH, _ENCODER_BATCH = 1024, 128


def embedded(
    draft: Draft, encoder: str, source: Source, old: Segmented[Vectors] | None, workers: Workers
) -> Segmented[Vectors]:
    """The encoder's vectors. No training changes them, so a document is encoded once."""

    def embed(rows: Ints) -> Vectors:
        vectors = Batch.of(source, rows, {}).embedded(encoder, DOCUMENT).embeddings
        return {name: Dense.of(each) for name, each in vectors.items()}

    def create(rows: Ints, threads: Workers) -> Vectors:
        batches = [rows[part] for part in blocks(len(rows), _ENCODER_BATCH)]
        return stack(threads.map(embed, batches, f"Running the encoder on {source.name}"))

    current = with_new_segments(draft, "embeddings", old, source.documents.numbers, create, workers.local)
    return merged(draft, "embeddings", current, copied)


def embeddings_of(embeddings: Sequence[Segmented[Vectors]], source: int, rows: Ints) -> dict[str, Floats]:
    return (
        {name: vector.floats() for name, vector in copied(embeddings[source], rows).items()}
        if embeddings
        else {}
    )


def encoded(
    draft: Draft,
    model: Model,
    number: int,
    source: Source,
    embeddings: Sequence[Segmented[Vectors]],
    old: SourceVectors | None,
    workers: Workers,
    ready: Mapping[str, Vectors] | None = None,
) -> SourceVectors:
    """A source's vectors. Training has them `ready` if its sample was the whole source."""
    searched, numbers = model.searched(number), source.documents.numbers

    def trained(_: Ints, threads: Workers) -> Searchable:
        return _searchable(ready or {}, None, searched, threads)

    def copy(current: SourceVectors, rows: Ints) -> Searchable:
        spaces = {key: Space(key, source, names, current) for key, names in searched.items()}
        spellers = [each.speller for each, _, _ in current.locate(rows) if each.speller]
        vectors = {key: space.vectors.vectors(rows) for key, space in spaces.items()}
        return _searchable(vectors, Speller.joined(spellers) if spellers else None, searched, workers)

    if ready and len(source) <= merging.MOST_DOCUMENTS:
        current = with_new_segments(draft, "vectors", old, numbers, trained, workers.local)
    else:
        create = partial(_encoded, model, number, source, embeddings)
        current = with_new_segments(
            draft, "vectors", old, numbers, create, workers, f"Encoding {source.name}"
        )
    return merged(draft, "vectors", current, copy)


def _encoded(
    model: Model,
    number: int,
    source: Source,
    embeddings: Sequence[Segmented[Vectors]],
    rows: Ints,
    workers: Workers,
) -> Searchable:
    evidence, late = model.evidence[number], dict[int, str]()

    def encode(part: slice) -> tuple[dict[str, Vectors], dict[int, str]]:
        batch = Batch.of(source, rows[part], evidence, embeddings_of(embeddings, number, rows[part]))
        records, words = batch.with_late_words(evidence, model.vocabulary)
        return model.encode(number, records), words

    parts = []
    for vectors, words in workers.stream(encode, blocks(len(rows), _BATCH), f"Encoding {source.name}"):
        parts.append(vectors)
        late |= words
    spaces = stack(parts)
    parts.clear()
    return _searchable(spaces, Speller.of(late) or None, model.searched(number), workers)


def _searchable(
    spaces: Mapping[str, Vectors],
    speller: Speller | None,
    searched: Mapping[str, Sequence[str]],
    workers: Workers,
) -> Searchable:
    contents = workers.map(lambda key: indexed(spaces[key], searched[key]), [*spaces])
    return Searchable(dict(zip(spaces, contents, strict=True)), speller)
