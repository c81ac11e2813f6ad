from pathlib import Path

import pandas as pd
import pytest

from cst_indexer.errors import InputError
from cst_indexer.reading import read_documents, read_links, source_name, string_array
from tests.shared_data import DATA, needs_data

EXAMPLES = Path(__file__).parents[3] / "examples"
IDS = {"ko": string_array(["k0", "k1", "k2"]), "en": string_array(["e0", "e1", "e2"])}
NUMBERED = {"Abt": string_array(["0", "1", "2"]), "Buy": string_array(["0", "1", "2", "3"])}


def pairs(*datas, ids=IDS):
    links = read_links(datas, ids).links
    return {link.sources: (link.matches.tolist(), link.non_matches.tolist()) for link in links}


@pytest.mark.parametrize(
    "content",
    [
        "ko\ten\nk2\te0\nk0\te1\nk0\te1\n",
        "k0\te1\nk2\te0\n",
        "k0 e1\nk2  e0\n",
        "ko,en,score,year\nk0,e1,-0.25,2020\nk2,e0,,1\n",
        "e1,k0\ne0,k2\n",
        "k0,e1\ne0,k2\n",
        " EN_id ; idKo \n e1 ; k0 \ne0;k2\n",
        "left,right\nk0,e1\nk2,e0\n",
        ",ko,en\n0,k0,e1\n1,k2,e0\n",
        "note,a,b\nchecked,k0,e1\n,k2,e0\n",
        "Known pairs\n\nko,en\nk0.txt,e1.txt\nk2.txt,e0.txt\n",
        '{"ko": "k0", "en": "e1"}\n{"en": "e0", "ko": "k2"}\n',
        '[["k0", "e1"], ["k2", "e0"]]',
    ],
)
def test_links_as_people_write_them_read_alike(save, content):
    assert pairs(save("links.txt", content)) == {(0, 1): ([[0, 1], [2, 0]], [])}


@pytest.mark.parametrize(
    "data",
    [
        [("k0", "e1", True), ("k2", "e0", False)],
        [{"ko": "k0", "en": "e1", "label": 1}, {"ko": "k2", "en": "e0", "label": -1}],
        {"ko": ["k0", "k2"], "en": ["e1", "e0"], "is_match": ["Yes", "no"]},
        pd.DataFrame({"ko": ["k0", "k2", "k1"], "en": ["e1", "e0", "e1"], "Label": [1, 0, None]}),
    ],
)
def test_links_come_from_python(data):
    assert pairs(data) == {(0, 1): ([[0, 1]], [[2, 0]])}


@pytest.mark.parametrize(
    ("yes", "no"), [("1.0", "0,0"), ("1E+00", "-1"), ("１", "Non-match"), ("예", " FALSE")]
)
def test_labels_are_read_in_their_usual_spellings(save, yes, no):
    path = save("links.csv", f"ko;en;label\nk0;e0;{yes}\nk1;e1;{no}\n")
    assert pairs(path) == {(0, 1): ([[0, 0]], [[1, 1]])}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("query-id\tcorpus-id\tscore\n", "{}\t{}\t{}\n"),
        ("query-id corpus-id score\n", "{} {} {}\n"),
        ("ko,en,label\n", "{},{},{}.0\n"),
        ("", "{},{},{}\n"),
        ("", "{} 0 {} {}\n"),
        ("", "{}\tQ0\t{}\t{}\n"),
    ],
)
def test_a_grade_of_zero_is_a_non_match(save, header, row):
    path = save("qrels.txt", header + "".join(row.format(f"k{n}", f"e{n}", 2 - n) for n in range(3)))
    assert pairs(path) == {(0, 1): ([[0, 0], [1, 1]], [[2, 2]])}


def test_trecs_constant_and_grades_are_not_taken_for_ids(save):
    assert pairs(save("a.txt", "1 0 3 1\n2 0 3 2\n"), ids=NUMBERED) == {(0, 1): ([[1, 3], [2, 3]], [])}


def test_a_review_sheet_gives_only_its_answered_rows(save):
    path = save("sheet.csv", "label,en,ko,en_text,ko_text\n1,e0,k1,e2,k2\n,e1,k1,a,b\n0,e2,k1,a,b\n")
    assert pairs(path) == {(0, 1): ([[1, 0]], [[1, 2]])}
    assert "skipped 1 of 3 rows" in read_links([path], IDS).notes[0]


def test_the_later_of_two_labels_counts():
    files = [("k0", "e0"), ("k1", "e1")], [("e0", "k0", "no")]
    assert pairs(*files) == {(0, 1): ([[1, 1]], [[0, 0]])}
    assert "The later label counts" in read_links(files, IDS).notes[0]


def test_a_header_settles_ids_that_both_sources_have(save):
    assert pairs(save("a.csv", "idBuy,idAbt\n0,1\n2.0,0\n"), ids=NUMBERED) == {(0, 1): ([[0, 2], [1, 0]], [])}
    assert pairs(save("b.csv", "x,Abt\n0,1\n"), ids=NUMBERED) == {(0, 1): ([[1, 0]], [])}


def test_shared_ids_need_no_header_if_only_one_reading_fits():
    assert pairs([(3, 0), (1, 2)], ids=NUMBERED) == {(0, 1): ([[0, 3], [2, 1]], [])}
    assert pairs([(0, 0), (1, 1)], ids=NUMBERED) == {(0, 1): ([[0, 0], [1, 1]], [])}
    with pytest.raises(InputError, match=r"do not show which column is which.*'Abt', 'Buy'"):
        pairs([(0, 1), (1, 2)], ids=NUMBERED)


def test_three_sources_share_a_file(save):
    ids = IDS | {"vi": string_array(["v0"])}
    expected = {(0, 1): ([[0, 1]], []), (1, 2): ([[2, 0]], [])}
    assert pairs(save("a.csv", "ko,vi,en\nk0,,e1\n,v0,e2\n"), ids=ids) == expected
    assert pairs([("k0", "e1"), ("v0", "e2")], ids=ids) == expected


def test_links_to_unknown_ids_are_counted(save):
    known = read_links([save("a.csv", "k0,e0\nk1,gone\nk2,e2\n")], IDS)
    assert known.links[0].matches.tolist() == [[0, 0], [2, 2]]
    assert "1 of 3 links name an unknown id" in known.notes[0]
    assert "'k1', 'gone' (line 2)" in known.notes[0]


def test_a_first_row_of_unknown_names_is_not_dropped_in_silence():
    known = read_links([[("gone", "lost"), ("k0", "e0")]], IDS)
    assert known.notes == ("the links: took record 1 ('gone', 'lost') for a header.",)


def test_no_links_is_no_error(save):
    assert pairs() == pairs([]) == pairs(save("a.csv", "ko,en\n")) == {}
    assert pairs(save("b.csv", "ko,en,label\nk0,e0,\n")) == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ko,en\nk0,e0\nk1,x\ny,z\n", "2 of 3 links name an unknown id"),
        ("k0,k1\nk1,k2\n", "stay within one source"),
        ("ko,en,label\nk0,e0,1\nk1,e1,0.7\n", "line 3: '0.7' in 'label' is not a label"),
        ("ko,en,gold\nk0,e0,1\nk1,e1,0\n", "column 'gold' looks like labels"),
        ("ko,en,label\nk0,e0,1\nk1,e1,2\n", "line 3: '2' in 'label' is not a label"),
        ("k0\nk1\n", "needs two columns of ids"),
        ("x,y\nz,w\n", "1 of 1 links name an unknown id"),
    ],
)
def test_unusable_links_are_refused_with_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        pairs(save("links.csv", content))


@pytest.mark.parametrize(
    ("folder", "files", "counts"),
    [("languages", ["ko.jsonl", "en.jsonl"], [40, 20]), ("jargon", ["papers.csv", "patents.csv"], [39, 11])],
)
def test_the_examples_hold_out_links_that_are_not_known(folder, files, counts):
    ids = {source_name(file): read_documents(file, EXAMPLES / folder / file).ids for file in files}
    parts = [EXAMPLES / folder / "links.tsv", EXAMPLES / folder / "heldout.tsv"]
    assert [len(pairs(part, ids=ids)[0, 1][0]) for part in parts] == counts
    assert len(pairs(*parts, ids=ids)[0, 1][0]) == sum(counts)


@needs_data
def test_abt_buy_reads_as_its_authors_saved_it():
    folder = DATA / "as-saved"
    abt, buy = (read_documents(name, folder / f"{name}.csv") for name in ("Abt", "Buy"))
    known = read_links([folder / "abt_buy_perfectMapping.csv"], {"Abt": abt.ids, "Buy": buy.ids})
    assert (len(abt), len(buy), len(known.links[0].matches), known.notes) == (1081, 1092, 1097, ())
    assert buy.table["text"].to_pylist().count("") == 441
    assert "®" in "".join(abt.table["text"].to_pylist())


@needs_data
@pytest.mark.parametrize("name", ["amazon-google", "dblp-acm", "walmart-amazon"])
def test_labelled_tables_give_their_matches_and_non_matches(name):
    folder = DATA / "tables" / name
    ids = {source: read_documents(source, folder / f"{source}.csv.gz").ids for source in name.split("-")}
    labelled = pd.read_csv(folder / "train.tsv", sep="\t")
    labels = labelled.drop_duplicates([*ids], keep="last")["label"]
    assert [*map(len, pairs(folder / "train.tsv", ids=ids)[0, 1])] == [sum(labels == 1), sum(labels == 0)]
