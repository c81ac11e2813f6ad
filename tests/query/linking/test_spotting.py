import unicodedata

import pytest

import cst_search
from cst_search import InputError
from tests.examples import LANGUAGES, cst, cst_rows, documents, pairs
from tests.query.serving.running import serving

KIMCHI, TIGER, VENUS, VIOLIN = "en-481", "en-513", "en-906", "en-634"
TEXT = "😀 호랑이들은 김치를 먹지 않는다."


def spans(index, text, *names):
    linker = index.linker("ko", aliases=[{"alias": name, "entity": VENUS} for name in names] or None)
    return [text[spot.start : spot.end] for spot in linker.spotter.spot(text, 0)]


def test_names_are_found_with_their_offsets(encyclopedia):
    links = encyclopedia.link("ko", text=TEXT)
    assert [(link.start, link.end, link.mention, link.entity) for link in links] == [
        (2, 5, "호랑이", TIGER),
        (8, 10, "김치", KIMCHI),
    ]
    assert all(0.5 < link.probability < 1 and 0 < link.link_probability < 1 for link in links)


@pytest.mark.parametrize(
    ("text", "names", "found"),
    [
        ("New York Times Square", ["New York", "York", "New York Times", "Times Square"], ["New York Times"]),
        ("NEW  YORK, Newyork, Yorkshire", ["New York", "York"], ["NEW  YORK"]),
        ("l’Europe and Europe's", ["Europe"], ["Europe", "Europe"]),
        ("Node.js 的 <a> 和 a", ["Node", "<a>"], ["<a>"]),
        ("서울에서는 서울대 남서울 Java를", ["서울", "Java"], ["서울", "Java"]),
        ("제주도와 제주도", ["제주", "제주도"], ["제주도", "제주도"]),
        ("東京都と京都に行く", ["京都"], ["京都"]),
        ("我们研究人工智能的Ｗｅｂ应用", ["人工智能", "智能", "Web"], ["人工智能", "Ｗｅｂ"]),
        ("ฉันชอบประเทศไทยมาก", ["ประเทศไทย"], ["ประเทศไทย"]),
        ("", ["a"], []),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_the_longest_whole_names_are_found_in_any_script(encyclopedia, text, names, found, form):
    text, *found = (unicodedata.normalize(form, each) for each in (text, *found))
    assert spans(encyclopedia, text, *names) == found


def test_a_name_without_an_entity_is_left_out(encyclopedia):
    assert spans(encyclopedia, "국회가 김치를") == ["국회", "김치"]
    assert [link.entity for link in encyclopedia.link("ko", text="국회가 김치를")] == [KIMCHI]


def test_a_name_that_anchors_show_to_be_seldom_a_link_gives_way_to_a_shorter_one(encyclopedia):
    anchors = [{"mention": "김치", "context": f"{n} 그 김치", "entity": KIMCHI} for n in range(60)]
    linker = encyclopedia.linker("ko", aliases=[{"alias": "그 김치", "entity": VIOLIN}], anchors=anchors)
    (link,) = linker.find("그 김치")
    assert (link.mention, link.link_probability) == ("김치", pytest.approx(60.3 / 61, abs=0.005))
    assert [each.mention for each in linker.find("그 김치", min_link_probability=0)] == ["그 김치"]


def test_the_documents_own_links_tell_how_often_a_name_is_a_link(tmp_path):
    korean = [
        each | {"text": f"{each['text']} 호랑이와 김치", "links": ["ko-517"]} for each in documents("ko")
    ]
    index = cst_search.build({"ko": korean, "en": documents("en")}, pairs(), path=tmp_path)
    (link,) = index.link("ko", text=TEXT)
    assert (link.entity, link.link_probability) == (TIGER, pytest.approx(1, abs=0.05))


def test_found_mentions_given_back_as_marked_ones_get_the_same_links(encyclopedia):
    found = encyclopedia.link("ko", text=TEXT)
    marked = encyclopedia.link(
        "ko", [{"mention": x.mention, "context": TEXT, "start": x.start} for x in found]
    )
    assert [link.row()[1:5] for link in marked] == [link.row()[1:5] for link in found]


def test_the_command_finds_names_in_documents_or_in_a_text(languages, tmp_path):
    (tmp_path / "news.csv").write_text(f"id,text\na,\nb,{TEXT}\nc,아무것도\nd,김치\n", "utf-8")
    link = "link", languages.path, "--from", "ko"
    rows = cst_rows(*link, tmp_path / "news.csv")
    assert [(row["id"], row["start"], row["end"]) for row in rows] == [("b", 2, 5), ("b", 8, 10), ("d", 0, 2)]
    assert cst_rows(*link, "--text", TEXT) == [row | {"id": "1"} for row in rows[:2]]
    assert {row["start"] for row in cst_rows(*link, "--text", TEXT, "--explain")} == {2, 8}
    assert cst_rows(*link, "--text", "") == []
    assert "between 0 and 1" in cst(*link, "--text", TEXT, "--min-link-probability", 2, status=2).stderr


@pytest.mark.parametrize("asked", [{}, {"text": "a" * 1_000_001}, {"text": "a", "mentions": [{"text": "a"}]}])
def test_bad_questions_are_refused(encyclopedia, asked):
    with pytest.raises(InputError):
        encyclopedia.link("ko", **asked)


def test_the_server_answers_as_python_does(languages):
    aliases, text = LANGUAGES / "aliases.tsv", "새벽에 샛별을 보았다."
    (link,) = languages.link("ko", text=text, aliases=aliases)
    with serving(languages.path, "--aliases", aliases) as client:
        found, marked, neither, long = (
            client.post("/link", json={"from": "ko", **body})
            for body in (
                {"text": text},
                {"mention": "샛별", "context": text, "explain": True},
                {},
                {"text": "a" * 100_001},
            )
        )
    for answer, start in ((found, 4), (marked, None)):
        (only,) = answer.json()["links"]
        assert (only["entity"], only["probability"], only["start"]) == (VENUS, link.probability, start)
    assert only["reasons"]
    assert (neither.status_code, long.status_code) == (400, 400)
