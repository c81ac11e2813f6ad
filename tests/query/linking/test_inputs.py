import numpy as np
import pytest

import cst_search
from cst_query.linking import Linker, Mentions, read_mentions
from cst_query.linking.names import unqualified
from cst_query.linking.weights import _folds
from cst_search import InputError
from tests.examples import documents, pairs


@pytest.mark.parametrize(
    ("context", "start", "before"),
    [
        ("Java and Java", 9, "Java and "),
        ("Java and Java", "9.0", "Java and "),
        ("Java and Java", 10, "Java and "),  # counted from 1
        ("😀😀 Java and Java", 14, "😀😀 Java and "),  # counted in UTF-16
        ("Java and Java", None, ""),
        ("JavaScript, java and Java", None, "JavaScript, java and "),
        ("학습용 java는", None, "학습용 "),
    ],
)
def test_a_mention_is_found_in_its_context(context, start, before):
    (passage,) = Mentions.one("Java", context, start).passages(np.arange(1))
    assert (passage.before, passage.after) == (before, context[len(before) + 4 :])


def test_a_context_that_lacks_the_mention_is_still_read():
    (passage,) = Mentions.one("Java", "an island").passages(np.arange(1))
    assert passage.around() == "Java\nan island"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"mention": "a", "start": "first"}, "record 1: 'start' is 'first'"),
        ({"mention": "a" * 1001}, "record 1: 'mention' is over the limit"),
        ({"word": "a"}, "no column 'mention'"),
    ],
)
def test_bad_mentions_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        read_mentions([row])


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Mercury (planet)", "Mercury"),
        ("Paris, Texas", "Paris"),
        ("水星（惑星）", "水星"),
        ("map()", "map()"),
    ],
)
def test_a_title_is_also_a_name_without_its_qualifier(title, name):
    assert unqualified(title) == name


@pytest.mark.parametrize(
    "content", ["alias\tentity\n범\ten-513\n", "범\ten-513\n", "Entity\tAlias\r\n en-513 \t범\r\n"]
)
def test_aliases_as_people_save_them(encyclopedia, tmp_path, content):
    (tmp_path / "aliases.tsv").write_text(content, "utf-8")
    assert Linker.of(encyclopedia.searcher, "ko", aliases=tmp_path / "aliases.tsv")("범").entity == "en-513"


def test_unknown_entities_are_noted_and_refused_if_all_are(encyclopedia):
    known, unknown = {"alias": "범", "entity": "en-513"}, {"alias": "범", "entity": "Tiger"}
    (note,) = Linker.of(encyclopedia.searcher, "ko", aliases=[known, unknown]).notes
    assert "record 2: 'Tiger' is no id of en or ko" in note
    with pytest.raises(InputError, match="Give ids, not titles"):
        Linker.of(encyclopedia.searcher, "ko", aliases=[unknown])


def test_where_both_sources_use_an_id_the_column_s_name_says_whose_it_is(tmp_path):
    rows = {name: documents(name) for name in ("ko", "en")}
    numbers = {each["id"]: str(number) for source in rows.values() for number, each in enumerate(source)}
    sources = {
        name: [{"id": numbers[each["id"]], "title": each["title"], "text": each["text"]} for each in source]
        for name, source in rows.items()
    }
    links = [{"ko": numbers[korean], "en": numbers[english]} for korean, english in pairs()]
    index, taekwondo = cst_search.build(sources, links, path=tmp_path), numbers["ko-101"]
    ours, theirs = (
        Linker.of(index.searcher, "ko", aliases=[{"alias": "범", column: taekwondo}])
        for column in ("ko", "entity")
    )
    assert (ours("범").title, ours.notes) == ("Taekwondo", ())
    assert theirs("범").entity == taekwondo
    assert "name the column 'ko'" in theirs.notes[0]


def test_anchors_that_share_a_context_are_held_out_together(encyclopedia):
    contexts = [f"{number // 2}. 범과 범" for number in range(40)] + [""] * 40
    given = [{"mention": "범", "context": context, "entity": "en-513"} for context in contexts]
    folds = _folds(encyclopedia.linker("ko", anchors=given).base)
    fold_of = {row: number for number, rows in enumerate(folds) for row in rows.tolist()}
    assert sorted(fold_of) == [*range(80)]
    assert all(fold_of[row] == fold_of[row + 1] for row in range(0, 40, 2))
    assert len({fold_of[row] for row in range(40, 80)}) > 1


def test_an_empty_aliases_file_is_pointed_out(languages, tmp_path):
    (tmp_path / "aliases.tsv").touch()
    (note,) = languages.linker("ko", aliases=tmp_path / "aliases.tsv").notes
    assert note == "There are no rows in the aliases."
