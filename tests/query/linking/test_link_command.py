import pytest

from tests.examples import LANGUAGES, cst, cst_rows

MENTIONS = LANGUAGES / "mentions.jsonl"


@pytest.fixture
def link(languages):
    return "link", languages.path, "--from", "ko", "--aliases", LANGUAGES / "aliases.tsv"


def test_a_file_of_mentions_gives_a_row_each(link, tmp_path):
    cst(*link, MENTIONS, "-o", tmp_path / "links.tsv")
    header, *rows = (line.split("\t") for line in (tmp_path / "links.tsv").read_text("utf-8").splitlines())
    assert header[:3] == ["id", "entity", "probability"]
    assert [row[:2] for row in rows[2:]] == [["m3", "en-634"], ["m4", "en-906"], ["m5", "en-481"], ["m6", ""]]


def test_one_mention_is_explained(link):
    asked = "--mention", "현악기", "--context", "턱 밑에 현악기를 받치고 활로 켠다.", "--explain"
    shown = cst(*link, *asked).stdout
    assert "Violin" in shown
    assert "citers' likelihood" in shown
    assert {row["question"] for row in cst_rows(*link, *asked)} == {"which", "whether"}


@pytest.mark.parametrize("score", ["combined", "cst", "blda"])
def test_every_mention_has_a_row_among_the_explanations(link, score):
    rows = cst_rows(*link, MENTIONS, "--explain", "--score", score)
    assert {row["id"] for row in rows} == {f"m{number}" for number in range(1, 7)}


def test_a_file_without_rows_gives_none(link, tmp_path):
    (tmp_path / "mentions.csv").write_text("id,mention,context\n")
    assert cst_rows(*link, tmp_path / "mentions.csv") == []


@pytest.mark.parametrize(
    "arguments", [(), (MENTIONS, "--mention", "범"), ("--context", "범"), ("--mention", "")]
)
def test_it_takes_either_a_file_or_one_mention(link, arguments):
    assert "mention" in cst(*link, *arguments, status=2).stderr
