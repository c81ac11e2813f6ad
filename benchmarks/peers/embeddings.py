"""Pretrained sentence encoders, as they come and fine-tuned on the training links."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.tasks import Task
from cst_core.arrays import Floats
from cst_core.workers import blocks

PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
"""The faster one: where the processor lacks bfloat16, it is many times slower."""

_LONGEST = 4000  # characters: more than the encoders read
_BATCH = 32
_LEARNING_RATE = 5e-5
_SHARPNESS = 20  # sentence-transformers' own scale for in-batch negatives


def load(name: str) -> SentenceTransformer:
    return SentenceTransformer(name, device="cpu")


def encode(model: SentenceTransformer, texts: list[str]) -> Floats:
    with torch.autocast("cpu", torch.bfloat16, torch.bfloat16 == PRECISION):
        vectors = model.encode([text[:_LONGEST] for text in texts], convert_to_tensor=True)
    return torch.nn.functional.normalize(vectors.float()).numpy()


def cosines(model: SentenceTransformer, task: Task) -> Floats:
    texts = task.queries.texts
    return encode(model, [texts[row] for row in task.asked_rows]) @ encode(model, task.targets.texts).T


def fine_tune(model: SentenceTransformer, task: Task, epochs: int) -> None:
    """Train in place, to tell each known partner from the other targets of its batch."""
    torch.manual_seed(0)
    random, pairs = np.random.default_rng(0), task.rows_of(task.known)
    known = set(map(tuple, pairs.tolist()))
    texts = task.queries.texts, task.targets.texts
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE)
    batches = [
        shuffled[rows]
        for shuffled in (random.permutation(pairs) for _ in range(epochs))
        for rows in blocks(len(pairs), _BATCH)
    ]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    model.train()
    for batch in batches:
        queries, targets = (_embed(model, [texts[side][row] for row in batch[:, side]]) for side in (0, 1))
        linked = torch.tensor([[(query, target) in known for target in batch[:, 1]] for query in batch[:, 0]])
        # A query's other partners are no negatives.
        logits = (_SHARPNESS * queries @ targets.T).masked_fill(linked.fill_diagonal_(False), -torch.inf)
        torch.nn.functional.cross_entropy(logits, torch.arange(len(batch))).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def _embed(model: SentenceTransformer, texts: list[str]) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, torch.bfloat16 == PRECISION):
        vectors = model(model.preprocess([text[:_LONGEST] for text in texts]))["sentence_embedding"]
    return torch.nn.functional.normalize(vectors.float())
