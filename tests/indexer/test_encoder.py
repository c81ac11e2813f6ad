"""The encoder, with tiny models of random weights that are made here, so that nothing is downloaded.

The tests that run a model need torch: `uv run --extra encoder pytest -m encoder`.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cst_search
from cst_indexer.encoder import encode, encoding
from cst_indexer.encoder.exported import ExportedEncoder
from cst_indexer.encoder.process import TorchProcess
from tests.examples import LANGUAGES, documents, pairs

TRUTH = pairs() + pairs(LANGUAGES / "heldout.tsv")
TEXTS = ["black hole", "", "A longer text on quite another matter. " * 50, "!!!", "half \ud800 a pair"]

# Run in a process of its own, since this one holds FAISS.
MAKE_MODELS = """
import string, torch, transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding, Transformer

torch.manual_seed(0)
letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
tokenizer = transformers.BertTokenizer({token: number for number, token in enumerate(tokens)})
tokenizer.save_pretrained("bert")
sizes = dict(hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)
sizes |= dict(hidden_dropout_prob=0, attention_probs_dropout_prob=0, initializer_range=0.1)
transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained("bert")
modules = [Transformer("bert"), Pooling(32)]
SentenceTransformer(modules=modules, prompts={"query": "ask ", "passage": "tell "}).save("transformer")
SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=16)]).save("static")
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([sys.executable, "-c", MAKE_MODELS], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield folder
    encoding._load.cache_clear()


@pytest.mark.encoder
@pytest.mark.parametrize(("model", "runner"), [("transformer", ExportedEncoder), ("static", TorchProcess)])
def test_any_model_gives_unit_vectors_whatever_the_batch_and_without_torch_here(models, model, runner):
    name = str(models / model)
    vectors = encode(name, TEXTS, "passage")
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 0, 1])
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate([*pool.map(lambda text: encode(name, [text], "passage"), TEXTS)])
    assert np.allclose(alone, vectors, atol=1e-6)
    assert encode(name, [], "query").shape == (0, vectors.shape[1])
    assert isinstance(encoding._load(name), runner)
    assert "torch" not in sys.modules


@pytest.mark.encoder
def test_each_role_has_the_models_own_prompt(models):
    name = str(models / "transformer")
    assert not np.allclose(encode(name, ["hole"], "query"), encode(name, ["hole"], "passage"), atol=0.01)
    assert encoding._load(name)._prompts == {"query": "ask ", "passage": "tell "}


@pytest.mark.encoder
def test_an_export_serves_later_processes(models, monkeypatch):
    name = str(models / "transformer")
    vectors = encode(name, TEXTS, "query")
    encoding._load.cache_clear()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert np.array_equal(encode(name, TEXTS, "query"), vectors)


@pytest.mark.encoder
def test_a_folder_without_a_model_is_refused_and_not_remembered(models, tmp_path):
    with pytest.raises(cst_search.InputError, match="cannot be loaded"):
        encode(str(tmp_path), TEXTS, "query")
    assert not encoding._export_folder(str(tmp_path)).exists()


class Bilingual:
    """In place of a trained model: it knows the example's true pairs."""

    def __init__(self, name):
        titles = {row["id"]: row["title"] for row in documents("ko") + documents("en")}
        self.meanings = {titles[id]: number for number, pair in enumerate(TRUTH) for id in pair}

    def encode(self, texts, role):
        return np.eye(len(TRUTH))[[self.meanings.get(text.partition("\n")[0], 0) for text in texts]]


@pytest.fixture
def sources():
    return {name: [*documents(name), {"id": f"{name}-blank", "text": "!!!"}] for name in ("ko", "en")}


def test_an_encoder_bridges_scripts_without_any_link(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_load", Bilingual)
    index = cst_search.build(sources, path=tmp_path, encoder="bilingual")
    assert {(hit.query, hit.target) for hit in index.match("ko", k=1)} == set(TRUTH)
    best = index.search("ko", text="토성")[0]
    assert best.title == "Saturn"
    assert index.explain("ko", target=best.target, text="토성").terms[0].name.startswith("encoded")


def test_an_update_and_a_retraining_run_the_encoder_only_on_new_documents(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_load", Bilingual)
    cst_search.build(sources | {"en": sources["en"][1:]}, path=tmp_path, encoder="bilingual")
    titles, run = set(), Bilingual.encode
    monkeypatch.setattr(
        Bilingual,
        "encode",
        lambda *given: titles.update(text.partition("\n")[0] for text in given[1]) or run(*given),
    )
    for retrain in (False, True):
        cst_search.update(tmp_path, sources, retrain=retrain)
        assert {(hit.query, hit.target) for hit in cst_search.open(tmp_path).match("ko", k=1)} == set(TRUTH)
    assert titles == {sources["en"][0]["title"]}


def test_without_the_extra_it_says_how_to_get_it(sources, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(cst_search.CstError, match=r"pip install '\.\[encoder\]'"):
        cst_search.build(sources, pairs(), path=tmp_path / "index", encoder="bilingual")
