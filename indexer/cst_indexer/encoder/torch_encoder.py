"""All that needs torch: running and exporting a model. Only `TorchProcess`'s child imports this."""

import json
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from cst_indexer.encoder.exported import GRAPH, PROMPTS, TOKENIZER, ExportedEncoder, Role

_MOST_TOKENS = 128
_PROMPT_NAMES: dict[Role, list[str]] = {"query": ["query"], "passage": ["document", "passage", "corpus"]}
_E5 = re.compile(r"\be5-(small|base|large)(-v2)?$")  # they are trained with prompts that their files omit

_PROBES = [
    "Black hole",
    "How do I set a TIMER in JavaScript?",
    "Le café ferme à 18 h. 金閣寺は京都にある。" * 20,
]
_LEAST_COSINE = 0.95  # between a probe's vectors before and after the export


class TorchEncoder:
    def __init__(self, name: str) -> None:
        self._model: Any = SentenceTransformer(name, device="cpu").float().eval()
        if _MOST_TOKENS < (self._model.max_seq_length or 0) < np.inf:  # a static model reads any length
            self._model.max_seq_length = _MOST_TOKENS
        prompts = self._model.prompts
        if _E5.search(Path(name).name) and not any(prompts.values()):
            prompts.update(query="query: ", document="passage: ")
        self._prompts = {
            role: next(filter(None, map(prompts.get, [*names, self._model.default_prompt_name or ""])), "")
            for role, names in _PROMPT_NAMES.items()
        }

    def encode(self, texts: list[str], role: Role) -> list[list[float]]:
        method = self._model.encode_query if role == "query" else self._model.encode_document
        return method(texts, prompt=self._prompts[role], normalize_embeddings=True).tolist()

    def export(self, folder: str) -> None:
        """Write an `ExportedEncoder`, and raise unless it agrees with the model."""
        from onnxruntime.quantization import quantize_dynamic

        if not all(getattr(module, "include_prompt", True) for module in self._model):
            raise ValueError("its pooling must know where the prompt ends")
        tokenizer = self._model.tokenizer.backend_tokenizer
        example = torch.tensor([tokenizer.encode(_PROBES[1]).ids])
        with TemporaryDirectory(dir=folder) as scratch:
            exact = Path(scratch, GRAPH)
            torch.onnx.export(
                _Unpadded(self._model).eval(),
                (example,),
                exact,
                input_names=["ids"],
                dynamic_shapes=[{1: torch.export.Dim.DYNAMIC}],
                dynamo=True,
                opset_version=20,
            )
            # Weights of 7 bits, since sums of full ones overflow on processors without VNNI.
            quantize_dynamic(
                exact, Path(folder, GRAPH), ["MatMul", "Gather"], per_channel=True, reduce_range=True
            )
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._model.max_seq_length)
        tokenizer.save(str(Path(folder, TOKENIZER)), pretty=False)
        Path(folder, PROMPTS).write_text(json.dumps(self._prompts))
        exported = ExportedEncoder(Path(folder))
        for role in self._prompts:
            cosines = np.sum(exported.encode(_PROBES, role) * self.encode(_PROBES, role), axis=1)
            if not cosines.min() >= _LEAST_COSINE:
                raise ValueError(f"its export gives other vectors (cosine {cosines.min():.2f})")


class _Unpadded(torch.nn.Module):
    """From one text's tokens to its unit vector, through the model's own pooling and further layers."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return torch.nn.functional.normalize(self.model(features)["sentence_embedding"])


def _serve(name: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the libraries print is no answer

    def answer(**content: Any) -> None:
        print(json.dumps(content), file=answers, flush=True)

    try:
        encoder = TorchEncoder(name)
    except Exception as error:
        answer(unloadable=str(error))
        return
    for method, *arguments in map(json.loads, sys.stdin):
        try:
            answer(result=getattr(encoder, method)(*arguments))
        except Exception as error:
            answer(error=str(error), errno=getattr(error, "errno", None))


if __name__ == "__main__":
    _serve(sys.argv[1])
