import math

import pytest

import cst_search
from cst_query.linking import Linker, read_mentions
from tests.examples import LANGUAGES, documents, pairs

MARS, SATURN, VENUS, VIOLIN, GUITAR, KIMCHI = "en-677", "en-745", "en-906", "en-634", "en-599", "en-481"
SWIMMING, TIGER = "en-661", "en-513"
STAR = [{"alias": "스타", "entity": entity} for entity in (VENUS, VIOLIN)]


def linker(index, **options):
    return Linker.of(index.searcher, "ko", **options)


def anchors(name, entity, count, context="{}"):
    return [
        {"mention": name, "context": f"{number}. {context.format(name)}", "entity": entity}
        for number in range(count)
    ]


def test_the_context_decides_between_a_name_s_meanings(encyclopedia):
    link = linker(encyclopedia, aliases=STAR)
    in_the_sky = link("스타", "태양 둘레를 도는 행성인 스타는 두꺼운 대기 때문에 뜨겁다.")
    on_stage = link("스타", "연주자가 활로 줄을 켜는 악기인 스타는 관현악단에서 선율을 맡는다.")
    assert (in_the_sky.entity, in_the_sky.title, on_stage.entity) == (VENUS, "Venus", VIOLIN)
    assert [other.entity for other in on_stage.runners_up] == [VENUS]
    assert on_stage.runners_up[0].probability < on_stage.probability < 1


@pytest.mark.parametrize(
    ("name", "entity"),
    [("김치", KIMCHI), ("Kimchi", KIMCHI), ("KIMCHI", KIMCHI), ("Ｋｉｍｃｈｉ ", KIMCHI), ("수영", SWIMMING)],
)
def test_titles_of_both_sources_are_names_and_a_sure_match_stands_in_for_a_link(encyclopedia, name, entity):
    assert ("ko-105", SWIMMING) not in pairs()
    assert linker(encyclopedia)(name).entity == entity


@pytest.mark.parametrize("entity", [TIGER, "ko-517"])
def test_one_alias_or_one_anchor_is_enough_whichever_source_its_id_is_from(encyclopedia, entity):
    assert linker(encyclopedia, aliases=[{"alias": "범", "entity": entity}])("범").entity == TIGER
    assert linker(encyclopedia, anchors=anchors("범", entity, 1))("범").entity == TIGER


@pytest.mark.parametrize(("name", "entity"), [("바이올린을", VIOLIN), ("Swiming", SWIMMING)])
def test_an_unseen_name_is_found_by_its_spelling(encyclopedia, name, entity):
    assert linker(encyclopedia)(name).entity == entity


def test_an_unseen_name_gets_candidates_from_a_search(encyclopedia):
    link = linker(encyclopedia)("줄을 켜는 악기")
    hits = {hit.target for hit in encyclopedia.search("ko", text=link.mention, k=5)}
    assert link.runners_up
    assert {other.entity for other in link.runners_up} <= hits


def test_anchors_of_ambiguous_names_spoil_no_plain_title(encyclopedia):
    link = linker(
        encyclopedia, aliases=STAR, anchors=anchors("스타", VENUS, 300) + anchors("스타", VIOLIN, 200)
    )
    titles = {each["id"]: each["title"] for each in documents("ko")}
    assert [link(titles[korean]).entity for korean, _ in pairs()] == [english for _, english in pairs()]


def test_a_namesake_outside_the_index_leaves_a_title_its_entity(encyclopedia):
    aliases = [{"alias": "김치", "entity": entity} for entity in (KIMCHI, "ko-1")]
    assert linker(encyclopedia, aliases=aliases)("김치").entity == KIMCHI


def test_one_alias_does_not_overrule_a_title(encyclopedia):
    assert linker(encyclopedia, aliases=[{"alias": "김치", "entity": MARS}])("김치").entity == KIMCHI


@pytest.mark.parametrize("common", [VENUS, VIOLIN])
def test_without_a_context_the_commonest_meaning_wins(encyclopedia, common):
    assert linker(encyclopedia, aliases=STAR, anchors=anchors("스타", common, 9))("스타").entity == common


def test_anchors_teach_the_words_that_stand_beside_each_meaning(encyclopedia):
    examples = anchors("스타", VENUS, 20, "갑 {} 을") + anchors("스타", VIOLIN, 20, "병 {} 정")
    link, context = linker(encyclopedia, anchors=examples), "갑 스타 을, 병 스타 정"
    assert [link("스타", context, start).entity for start in (2, 10)] == [VENUS, VIOLIN]


def test_categories_favour_the_meaning_that_goes_with_the_other_names(encyclopedia):
    link = linker(encyclopedia, aliases=STAR)("스타", "피아노 그리고 스타", explain=True)
    shared = next(reason for reason in link.reasons if reason.signal == "shared categories")
    assert link.entity == VIOLIN
    assert (shared.value, shared.rival_value) == pytest.approx((1, 0))


@pytest.mark.parametrize("name", ["국회", "Zxqwv", "!!!"])
def test_a_name_that_fits_nothing_is_no_entity(encyclopedia, name):
    link = linker(encyclopedia)(name, f"{name} 내년 예산안")
    assert (link.entity, link.title) == (None, "")
    assert link.probability > 0.5


def test_a_name_whose_anchors_lead_outside_the_index_is_no_entity(encyclopedia):
    examples = anchors("기타", "", 30) + anchors("김치", KIMCHI, 30)
    assert linker(encyclopedia)("기타").entity == GUITAR
    link = linker(encyclopedia, anchors=examples)("기타")
    assert (link.entity, link.runners_up[0].entity) == (None, GUITAR)


def test_reasons_add_up_to_the_odds(encyclopedia):
    link = linker(encyclopedia, aliases=STAR)("스타", "스타는 밝다.", explain=True)
    best, rival = link.probability, link.runners_up[0].probability

    def total(question):
        return sum(reason.contribution for reason in link.reasons if reason.question == question)

    assert total("which") == pytest.approx(math.log(best / rival), abs=0.01)
    assert total("whether") == pytest.approx(math.log((best + rival) / (1 - best - rival)), abs=0.01)


def test_blda_ranks_by_the_cosine_alone(encyclopedia):
    context = "연주자가 활로 줄을 켜는 악기인 스타"
    link = linker(encyclopedia, aliases=STAR, anchors=anchors("스타", VENUS, 50), score="blda")
    answer = link("스타", context, explain=True)
    assert (answer.entity, answer.probability) == (VIOLIN, None)
    cosine = encyclopedia.explain("ko", text=context, target=VIOLIN, score="blda").score
    assert [reason.value for reason in answer.reasons] == [pytest.approx(cosine, abs=1e-5)]


def test_a_link_depends_on_neither_its_batch_nor_the_threads_nor_an_entity_column(encyclopedia):
    asked = [{"mention": each["title"][:2], "context": each["text"]} for each in documents("ko")] * 20
    given = {"aliases": LANGUAGES / "aliases.tsv", "anchors": anchors("스타", VENUS, 5)}
    alone, together = (linker(cst_search.open(encyclopedia.path, threads=n), **given) for n in (1, 2))
    links = [*together.link(read_mentions([each | {"entity": MARS} for each in asked]))]
    assert [link.id for link in links] == [str(number + 1) for number in range(len(asked))]
    for number in (0, 7, 1111):
        assert alone(**asked[number]).row()[1:] == links[number].row()[1:]


def test_blank_rows_leave_the_others_answered(encyclopedia):
    blank = {"mention": " ", "context": "김치", "entity": SATURN}
    link = linker(encyclopedia, aliases=[{"alias": "", "entity": MARS}], anchors=[blank])
    links = link.link(read_mentions([blank, {"mention": "김치"}]))
    assert [each.entity for each in links] == [None, KIMCHI]
    assert [each.entity for each in link.link(read_mentions([blank]))] == [None]


def test_a_name_is_carried_by_links_through_a_third_source(tmp_path):
    english = documents("en")
    copies = [{"id": f"copy-{each['id']}", "text": each["text"]} for each in english]
    path = tmp_path / "copies.tsv"
    path.write_text("".join(f"{each['id']}\tcopy-{each['id']}\n" for each in english))
    sources = {"ko": documents("ko"), "en": english, "copies": copies}
    index = cst_search.build(sources, [LANGUAGES / "links.tsv", path], path=tmp_path / "index")
    assert linker(index, target="copies")("호랑이").entity == f"copy-{TIGER}"
