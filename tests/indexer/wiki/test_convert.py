import bz2
import csv
import gzip
import json
import re
from xml.sax.saxutils import escape, quoteattr

import pytest

from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.errors import InputError
from cst_indexer.wiki import convert, dump_file
from cst_indexer.wiki.sql import SqlTable, text_of
from tests.shared_data import DATA, needs_data

ENGLISH = {
    "Mercury (planet)": "The planet nearest the [[sol|Sun]]. [[Mercury]], [[Missing]].\n[[Category:Sky]]",
    "Sun": "A star, circled by [[Mercury (planet)|Mercury]]. [[Sun]]",
    "Sol": "#REDIRECT [[Sun]]",
    "Mercury": "It may be:\n* [[Mercury (planet)]], near the [[Sun]]\n* [[Quicksilver's ore]]\n{{dab}}",
    "Quicksilver's ore": "Cinnabar.",
    "Merkur": "#REDIRECT [[Mercury]]",
    "Template:Dab": "#REDIRECT [[Template:Many meanings]]",
    "Template:Many meanings": "{{box}}<noinclude>Usage</noinclude>",
    "Template:Box": "<includeonly>__DISAMBIG__</includeonly>",
    "Talk:Sun": "Hot?",
}
KOREAN = {
    "수성": "[[태양]]에 가장 가까운 행성.",
    "태양": "항성.",
    "진사": "광물.",
    "머큐리": "* [[수성]]\n* [[진사]]",
}
LANGLINKS = (
    r"(1,'de','Merkur (Planet),(2,\'en\',\'x\')'),(1,'en','Mercury (planet)'),(2,'en','Sol'),"
    r"(3,'en','Quicksilver\'s ore'),(4,'en','Mercury'),(99,'en','Sun')"
)


def xml(language, pages, first_id=1):
    """A dump whose pages are numbered in order."""
    elements = []
    for number, (title, text) in enumerate(pages.items(), first_id):
        namespace = {"Template": 10, "Talk": 1}.get(title.partition(":")[0], 0)
        redirect = f"<redirect title={quoteattr(text[12:-2])} />" if text.startswith("#REDIRECT") else ""
        elements.append(
            f"<page><title>{escape(title)}</title><ns>{namespace}</ns><id>{number}</id>{redirect}"
            f"<revision><id>777</id><text>{escape(text)}</text></revision></page>\n"
        )
    return (
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">\n'
        f"<siteinfo><dbname>{language}wiki</dbname></siteinfo>\n{''.join(elements)}</mediawiki>\n"
    ).encode()


def sql(database, table, values):
    return (
        f"-- Host: localhost    Database: {database}\nCREATE TABLE `{table}` (\n  `a` int(8)\n);\n"
        f"/*!40000 ALTER TABLE `{table}` DISABLE KEYS */;\nINSERT INTO `{table}` VALUES{values};\n"
        f"/*!40000 ALTER TABLE `{table}` ENABLE KEYS */;\n"
    ).encode()


@pytest.fixture
def run(tmp_path):
    """Convert dumps whose file names say nothing, and read the folder back."""

    def run(*dumps, workers=ONE_THREAD):
        paths = [tmp_path / f"덤프 é{number}" for number in range(len(dumps))]
        for path, content in zip(paths, dumps, strict=True):
            path.write_bytes(content)
        conversion = convert(paths, tmp_path / "out", workers)
        files = {path.name: rows_of(path) for path in (tmp_path / "out").iterdir()}
        assert {path.name: rows for path, rows in conversion.rows.items()} == {
            name: len(rows) for name, rows in files.items()
        }
        return files

    return run


def rows_of(path):
    if path.suffix == ".gz":
        return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))


def titles(documents):
    return [document["title"] for document in documents]


def test_articles_aliases_and_anchors(run):
    files = run(xml("en", ENGLISH))

    assert titles(files["en.jsonl.gz"]) == ["Mercury (planet)", "Sun", "Quicksilver's ore"]
    assert files["en.jsonl.gz"][0] == {
        "id": "en-1",
        "title": "Mercury (planet)",
        "text": "The planet nearest the Sun. Mercury, Missing.",
        "links": ["en-2"],
        "categories": ["Sky"],
    }
    assert files["anchors.en.jsonl.gz"][0] == {
        "id": "en-1@23",
        "mention": "Sun",
        "context": "The planet nearest the Sun. Mercury, Missing.",
        "start": 23,
        "entity": "en-2",
    }
    assert {(row["alias"], row["entity"]) for row in files["aliases.en.tsv"]} == {
        *[("Mercury (planet)", "en-1"), ("Sun", "en-2"), ("Sol", "en-2"), ("Quicksilver's ore", "en-5")],
        *[("Mercury", "en-1"), ("Mercury", "en-5"), ("Merkur", "en-1"), ("Merkur", "en-5")],
    }


@pytest.mark.parametrize("values", [f" {LANGLINKS}", "\n" + LANGLINKS.replace("'),(", "'),\n(")])
def test_links_between_languages(run, values):
    files = run(gzip.compress(sql("kowiki", "langlinks", values)), xml("ko", KOREAN), xml("en", ENGLISH))
    assert files["links.en-ko.tsv"] == [
        {"en": "en-1", "ko": "ko-1"},
        {"en": "en-2", "ko": "ko-2"},
        {"en": "en-5", "ko": "ko-3"},
    ]
    assert "머큐리" not in titles(files["ko.jsonl.gz"])  # its English counterpart gave it away


def test_a_redirect_or_section_does_not_make_a_second_partner(run):
    langlinks = sql("kowiki", "langlinks", " (1,'en','Sol'),(2,'en','Sun'),(3,'en','Mercury (planet)#Ore')")
    files = run(langlinks, xml("ko", KOREAN), xml("en", ENGLISH))
    assert files["links.en-ko.tsv"] == [{"en": "en-2", "ko": "ko-2"}]


def test_page_props_settle_what_is_a_disambiguation_page(run):
    props = sql("kowiki", "page_props", " (1,'wikibase_item','Q308',NULL),(4,'disambiguation','',NULL)")
    assert titles(run(xml("ko", KOREAN), props)["ko.jsonl.gz"]) == ["수성", "태양", "진사"]


def test_an_unknown_languages_template_is_learned_from_lists_of_namesakes(run):
    pages = {name: f"* [[{name} (mji)]]\n* [[{name} (mto)]]\n{{{{maana}}}}" for name in ("Mara", "Tana")}
    pages |= {"Simba": "* [[Mnyama]]\n* [[Klabu]]\n{{Maana}}", "Orodha": "* [[Mara]]\n* [[Tana]]\n{{mbegu}}"}
    assert titles(run(xml("sw", pages))["sw.jsonl.gz"]) == ["Orodha"]


def test_a_template_that_only_may_hold_the_magic_word_takes_no_articles(run):
    pages = {"Template:Note": "{{#if:{{{many|}}}|__DISAMBIG__}}", "Sun": "A star.\n{{note}}"}
    assert titles(run(xml("en", pages))["en.jsonl.gz"]) == ["Sun"]


def test_a_title_that_occurs_twice_gives_one_document(run):
    files = run(xml("en", {"Sun": "A star."}), xml("en", {"Sun": "Moved here."}, first_id=2))
    assert titles(files["en.jsonl.gz"]) == ["Sun"]


def multistream(content):
    return b"".join(bz2.compress(content[start : start + 500]) for start in range(0, len(content), 500))


def utf16(content):
    return content.decode().encode("utf-16")


@pytest.mark.parametrize("pack", [bz2.compress, multistream, gzip.compress, utf16, b"\xef\xbb\xbf".__add__])
def test_any_packing_gives_the_same_files(run, pack):
    assert run(pack(xml("ko", KOREAN))) == run(xml("ko", KOREAN))


def test_parts_small_pieces_and_processes_give_the_same_files(run, monkeypatch):
    whole = run(xml("en", ENGLISH), xml("ko", KOREAN), sql("kowiki", "langlinks", LANGLINKS))
    monkeypatch.setattr(dump_file, "BLOCK_BYTES", 201)
    pages = list(ENGLISH.items())
    parts = xml("en", dict(pages[:2])), xml("en", dict(pages[2:]), first_id=3)
    assert run(*parts, xml("ko", KOREAN), sql("kowiki", "langlinks", LANGLINKS), workers=Workers(2)) == whole


WHOLE, TABLE = xml("en", ENGLISH), sql("kowiki", "langlinks", LANGLINKS)
PACKED = bz2.compress(WHOLE)
BAD_DUMPS = {
    "cut in a page": ([WHOLE[:900]], "cut short"),
    "cut between pages": ([WHOLE.removesuffix(b"</mediawiki>\n")], "cut short"),
    "cut bzip2": ([PACKED[:-30]], "cut short"),
    "cut between streams": ([bz2.compress(WHOLE[:500])], "cut short"),
    "flipped bzip2": ([PACKED[:300] + bytes([PACKED[300] ^ 1]) + PACKED[301:]], "damaged"),
    "cut gzip": ([gzip.compress(WHOLE)[:-4]], "cut short"),
    "broken XML": ([WHOLE.replace(b"Cinnabar", b"<")], "damaged"),
    "not UTF-8": ([WHOLE.replace(b"Cinnabar", b"\xff")], "damaged"),
    "cut in a row": ([WHOLE, TABLE[:-70]], "cut short"),
    "cut after a statement": ([WHOLE, TABLE[: TABLE.rindex(b"/*")]], "cut short"),
    "stub": ([re.sub(rb"<text>[^<]*</text>", b'<text bytes="9" id="1" />', WHOLE)], "no text"),
    "twice": ([WHOLE, WHOLE], "occurs twice"),
    "table of another wiki": ([WHOLE, sql("dewiki", "langlinks", LANGLINKS)], "dewiki"),
    "no dump": ([b"id,text\n"], "neither"),
    "empty": ([b""], "neither"),
}


@pytest.mark.parametrize("fault", BAD_DUMPS)
def test_a_bad_dump_is_named_and_leaves_nothing(run, tmp_path, fault):
    dumps, cause = BAD_DUMPS[fault]
    with pytest.raises(InputError, match=f"덤프.*{cause}|{cause}.*덤프"):
        run(xml("ko", KOREAN), *dumps)
    assert not (tmp_path / "out").exists()


def test_a_failed_run_keeps_the_earlier_output(run, tmp_path):
    before = run(WHOLE)
    with pytest.raises(InputError):
        run(WHOLE[:900])
    assert {path.name: rows_of(path) for path in (tmp_path / "out").iterdir()} == before


def test_aliases_that_someone_added_are_kept(run, tmp_path):
    run(WHOLE)
    with (aliases := tmp_path / "out" / "aliases.en.tsv").open("a") as file:
        file.write("my alias\ten:1\n")
    with pytest.raises(InputError, match="would be lost"):
        run(WHOLE)
    assert "my alias" in aliases.read_text("utf-8")


@needs_data
def test_rows_of_a_real_sql_dump():
    path = DATA / "mediawiki" / "aawiki-20260101-categorylinks.sql.gz"
    table = SqlTable.of(dump_file.head(path), path)
    rows = [row for piece in table.pieces(ONE_THREAD) for row in table.rows(piece, 2)]
    assert (table.database, table.name) == ("aawiki", "categorylinks")
    assert len(rows) == gzip.decompress(path.read_bytes()).count(b"),(") + 1
    assert (rows[1][0], text_of(rows[1][1])) == ("1343", "SJ\nSJ")


@needs_data
def test_real_dumps(tmp_path):
    convert(sorted((DATA / "mediawiki").iterdir()), tmp_path)
    sources = {name: rows_of(tmp_path / f"{name}.jsonl.gz") for name in ("aa", "bg", "en", "ja", "vi")}

    assert [len(documents) for documents in sources.values()] == [1, 1, 99, 72, 97]
    documents = [document for documents in sources.values() for document in documents]
    assert not {"Alien", "Ada", "タイ", "地理", "Hoa (định hướng)"} & set(titles(documents))
    assert {"A", "M", "国の一覧"} <= set(titles(documents))  # lists, but articles
    markup = re.compile(r"\[\[|\]\]|\{\{|\}\}|\{\||</?ref|&\w+;|\dpx|thumb\||style=|\.jpg")
    assert [document["title"] for document in documents if markup.search(document["text"])] == []
    for anchor in rows_of(tmp_path / "anchors.ja.jsonl.gz"):
        assert anchor["context"][anchor["start"] :].startswith(anchor["mention"])


@pytest.mark.parametrize(
    ("language", "pages", "links"),
    [
        ("zh", {"甲": "[[計算機]]、[[後]]", "计算机": "乙", "后": "丙", "後": "丁"}, ["zh-2", "zh-4"]),
        ("sr", {"Град": "[[Ljubljana]]", "Љубљана": "Град."}, ["sr-2"]),
    ],
)
def test_a_link_finds_its_page_in_the_other_script(run, language, pages, links):
    files = run(xml(language, pages))
    assert files[f"{language}.jsonl.gz"][0]["links"] == links
