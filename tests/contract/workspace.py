"""The example's inputs in files that a test may change, and their index."""

import json

from cst_indexer.folder.versions import Folder
from tests.examples import LANGUAGES, cst, documents, write_documents


class Workspace:
    def __init__(self, folder, *options):
        self.inputs, self.path = folder, folder / "index"
        self.folder, self.links = Folder(self.path), folder / "links.tsv"
        self.links.write_bytes((LANGUAGES / "links.tsv").read_bytes())
        sources = [self.write(name, documents(name)) for name in ("ko", "en")]
        cst("index", *sources, "--links", self.links, "-o", self.path, *options)

    def write(self, source, rows):
        return write_documents(self.inputs / f"{source}.jsonl", rows)

    def edit(self, night):
        """Mark every English document with this night. One is left out, so that rows shift too."""
        rows = sorted(documents("en"), key=lambda row: row["id"])
        del rows[night % 2 * -1]
        self.write("en", [row | {"night": night} for row in rows])

    def update(self, *options):
        return json.loads(cst("update", self.path, "--json", *options).stdout)
