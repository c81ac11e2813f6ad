"""The jobs of docs/examples.md run as they are written, and end as it says."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.contract.servers import new_alias
from tests.examples import EXAMPLES, JARGON, cst, documents, pairs
from tests.test_docs import checkout, code_blocks  # noqa: F401

*PATENTS, LANGUAGES = code_blocks("docs/examples.md", "sh")


def test_papers_to_patents(checkout):  # noqa: F811
    for line in "".join(PATENTS).splitlines():
        cst(*shlex.split(line)[1:])
    hits, new = (pd.read_excel(name, engine="openpyxl") for name in ("patents.xlsx", "new.xlsx"))
    assert len(hits) == 3 * 40 and {"query_text", "text", "company", "probability"} <= {*hits}
    heldout = pairs(JARGON / "heldout.tsv")
    assert len({*zip(hits["query"], hits["target"], strict=True)} & {*heldout}) > len(heldout) / 2
    assert len(new) == 9 and "Descent of an unmanned aerial vehicle" in new["title"][:3].tolist()


def test_two_shops(checkout):  # noqa: F811
    exec("\n".join(code_blocks("docs/examples.md", "python")), {})
    matches, rest = pd.read_csv("matches.csv"), pd.read_csv("rest.csv")
    truth = pairs(EXAMPLES / "shops" / "answers.tsv")
    right = len({*zip(matches["query"], matches["target"], strict=True)} & {*truth})
    assert right >= 0.95 * len(matches) and right >= 0.7 * len(truth)
    assert len({*matches["query"], *matches["target"]}) + len(rest) == 2 * 36


def test_an_existing_index_in_another_language(checkout):  # noqa: F811
    with new_alias("opensearch") as articles:
        for article in documents("en"):
            articles.ask("PUT", f"{articles.name}/_doc/{article.pop('id')}", article)
        articles.ask("POST", f"{articles.name}/_refresh")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CST_")}
        environment |= {"ARTICLES": f"{articles.url}/{articles.name}", "PATH": path, "no_proxy": "*"}
        done = subprocess.run(["bash", "-ec", LANGUAGES], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    hits = json.loads(done.stdout.splitlines()[-1])["hits"]["hits"]
    assert [hit["_source"]["subject"] for hit in hits] == ["astronomy"] * 3
