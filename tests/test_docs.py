"""The manual's examples run as they are written."""

import re
import shlex
import sys
from dataclasses import fields
from pathlib import Path
from types import ModuleType

import pytest

import cst_search
from cst_core.ranking.signals import SIGNALS
from cst_indexer.folder import schema
from tests.examples import EXAMPLES, cst

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def table_rows(page, heading):
    """The cells of the tables under a heading."""
    section = (ROOT / page).read_text("utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_the_commands_run(checkout, page):
    commands = [shlex.split(line, comments=True) for line in "".join(code_blocks(page, "sh")).splitlines()]
    commands = [command[1:] for command in commands if command[:1] == ["cst"]]
    assert len(commands) > 4
    for command in commands:
        result = cst(*command)
        assert Path(command[command.index("-o") + 1]).exists() if "-o" in command else result.stdout


def test_the_python_examples_run(checkout, capsys):
    exec("\n".join(code_blocks("docs/python.md", "python")), {})
    printed = capsys.readouterr().out
    assert "Descent of an unmanned aerial vehicle" in printed and "Tiger" in printed


def test_the_readme_shows_the_best_hits_that_its_commands_give(checkout):
    def best_hit(table):
        return [word for word in table.splitlines()[2].split() if not re.fullmatch(r"\d+\.\d{3}", word)]

    shown = re.findall(r"```sh\n([^`]*)```\n\n```text\n([^`]*)```", (ROOT / "README.md").read_text("utf-8"))
    assert len(shown) == 2
    for commands, output in shown:
        *_, last = (cst(*shlex.split(line)[1:]) for line in commands.splitlines())
        assert best_hit(last.stdout) == best_hit(output)


def test_the_new_signal_is_trained_stored_updated_and_explained(tmp_path, monkeypatch):
    source, line = code_blocks("docs/architecture.md", "python")
    monkeypatch.setitem(sys.modules, "length", module := ModuleType("length"))
    exec(source, vars(module))
    monkeypatch.setitem(SIGNALS, *eval(f"{{{line}}}", vars(module)).popitem())
    jargon, path = EXAMPLES / "jargon", tmp_path / "index"

    def explained(index, document):
        hit = index.search("papers", id=document)[0]
        terms = {term.name: term.contribution for term in index.explain("papers", document, hit.target).terms}
        assert terms["similar length"] < 0 and sum(terms.values()) == pytest.approx(hit.score, abs=1e-3)
        return hit, terms

    built = cst_search.build([jargon / "papers.csv", jargon / "patents.csv"], jargon / "links.tsv", path=path)
    assert built.search("papers", text="a drone that lands at sea")
    assert explained(built, "paper-398") == explained(cst_search.open(path), "paper-398")

    papers = tmp_path / "papers.csv"
    papers.write_text(
        (jargon / "papers.csv").read_text("utf-8") + "new,Drones,A drone lands.,robots,\n", "utf-8"
    )
    cst_search.update(path, {"papers": papers})
    explained(cst_search.open(path), "new")


@pytest.mark.parametrize("heading", ["One typed query", "One build"])
def test_the_walks_name_what_the_code_defines(heading):
    rows = table_rows("docs/architecture.md", heading)
    assert len(rows) > 5
    for _, name, file, _ in rows:
        (path,) = (
            each for top in ("", "indexer", "query") if (each := ROOT / top / file.strip("`")).exists()
        )
        for part in name.strip("`").split("."):
            assert re.search(rf"(def|class) {part}\b", path.read_text("utf-8")), name


def test_the_format_lists_every_stored_type_with_its_members():
    """If this fails, the format has changed: see the end of the page."""
    written = {
        name.strip("`"): re.findall(r"`(\w+)`", members)
        for name, members, _ in table_rows("docs/format.md", "Stored types")
    }
    assert written == {
        name: [member.name for member in fields(kind) if member.name != "file"]
        for name, kind in schema.types().items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / name if name else page
        assert linked.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            }
