from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cst_indexer.wiki.markup import strip_opaque
from cst_indexer.wiki.site import Site
from cst_indexer.wiki.wikitext import read_prose

SITE = Site.of(
    '<mediawiki xml:lang="vi"><namespace key="6">Tập tin</namespace><namespace key="14">Thể loại</namespace>',
    Path("vi.xml"),
)


def read(wikitext):
    return read_prose(strip_opaque(wikitext), SITE)


@pytest.mark.parametrize(
    ("wikitext", "text"),
    [
        ("'''HTML5''' and H<sub>2</sub>O in ''1984''", "HTML5 and H2O in 1984"),
        ('A<ref name="a/b">{{cite|x}}</ref> b<ref name=c /> c<REF>d</REF >.', "A b c."),
        ("A<!-- <ref> --> b<ref>unclosed", "A bunclosed"),
        ("{{Infobox\n| a = {{b|{{{c}}}}}\n| d = [[E]]\n}}\nText", "Text"),
        ("Before\n{| class=x\n|-\n| a\n{|\n| b\n|}\nmore\n|}\nAfter", "Before\nAfter"),
        ("Before\n{| class=x\n| a\nb\n{{end}}\n== Next ==\nAfter", "Before\nNext\nAfter"),
        ("{{table start}}\n|-\n! a\n| b\n|}\nAfter", "After"),
        ("A<table><tr><td>b</td></tr></table> c", "A c"),
        ("[[File:A.jpg|thumb|200px|A [[cat]] [1] at [http://a.b home]]]Text", "Text"),
        ("[[Tập_tin:A|nhỏ]][[Hình:B.PNG|nhỏ|phải|Mèo]]Text", "Text"),
        ("[[File:A.jpg|thumb|never closed\nText", "Text"),
        ("<gallery>\nA.jpg|b\n</gallery>Sum <math>\\frac{{a}}{b}</math> ends", "Sum ends"),
        ("[https://a.b/c?d=e The site], [http://a.b] http://a.b/c", "The site,"),
        ("Ada ({{IPAc-en|a}}; born 1815) ({{audio|b}}) wrote", "Ada (born 1815) wrote"),
        ("{{lang|fr|[[Paris|la ville]]|italic=no}} is {{convert|3|to|5|km|mi}}", "la ville is 3 to 5 km"),
        ("__NOTOC__\n== Empty ==\n== Full ==\n=== Part ===\n* __init__\n----", "Full\nPart\n__init__"),
        ("<nowiki>[[a]] ''b''</nowiki> &lt;c&gt;&nbsp;d &copy x<y", "[[a]] ''b'' <c> d &copy x<y"),
        ("-{zh-hans:计算机;zh-hant:電腦}-和-{干}-", "计算机和干"),
        ("-{zh-cn:内存; zh-tw:記憶體}-和-{ zh-tw : 軟體 ; zh-Hans : 软件 ; }-", "内存和软件"),
        ("-{H|zh-cn:甲;zh-tw:乙}--{T|丙}-用-{A|zh-tw:-{丁}-}--{戊=>zh-cn:己}--{R|a:b}-", "用丁己a:b"),
        ("L''''oliva''' e l'''olio''", "L'oliva e l'olio"),
        ("Ada wrote ''Notes'''s end", "Ada wrote Notes's end"),
        ("''''''a''''' ''{{b}}'' ''<math>c</math>'' d", "'a d"),
        ("Text\n[[de:Katze]] [[zh-min-nan:Niau]]", "Text"),
        ("[[Star Trek: Voyager]]\n[[:de:Katze|Katze]]", "Star Trek: Voyager\nKatze"),
    ],
)
def test_only_prose_is_left(wikitext, text):
    assert read(wikitext).text == text


@pytest.mark.parametrize(
    ("language", "written", "title"),
    [("ka", "მდინარე", "მდინარე"), ("tr", "ispanya", "İspanya"), ("en", "iris", "Iris"), ("de", "ß", "ß")],
)
def test_a_titles_first_letter_follows_its_wikis_rule(language, written, title):
    assert Site.of(f'<mediawiki xml:lang="{language}">', Path("a.xml")).title(written) == title


def test_links_know_their_place():
    prose = read("𝔸 &amp; [[cat]]s,  [[new_York#Parks| the ''city'']] and [[AT&amp;T]]")
    assert [(title, prose.text[start:end]) for title, start, end in prose.links] == [
        ("Cat", "cats"),
        ("New York", "the city"),
        ("AT&T", "AT&T"),
    ]


def test_categories_under_any_name():
    prose = read("[[:Category:Shown|Text]]\n[[thể loại:mèo|key]] [[Category:Mèo]]\n[[分类:猫]]")
    assert (prose.text, prose.categories) == ("Text", ["Mèo", "猫"])


MARKS = [
    "[[",
    "]]",
    "[",
    "]",
    "{{",
    "}}",
    "{|",
    "|}",
    "|",
    "\n",
    "==",
    "*",
    "a",
    " ",
    "(",
    ")",
    ",",
    ":",
    "&#1;",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*MARKS, "[[a]]", "[[a|", "File:", "<ref>", "</ref>", "&nbsp;"]), max_size=30)
)
def test_broken_markup_leaves_sound_links(marks):
    prose = read("".join(marks))
    assert all(line.isprintable() for line in prose.text.split("\n"))
    assert all(prose.text[start:end].strip() for _, start, end in prose.links)
