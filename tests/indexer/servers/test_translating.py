import json
import re

import pytest

from tests.examples import cst
from tests.query.serving.running import serving


def phrases(clause):
    if isinstance(clause, list):
        return [phrase for each in clause for phrase in phrases(each)]
    if not isinstance(clause, dict):
        return []
    return [clause["multi_match"]] if "multi_match" in clause else phrases([*clause.values()])


def test_the_command_the_api_and_the_server_give_one_clause(languages):
    clause = languages.translate("ko", "올림픽 Unheardof", fields=["title^2", "body"])
    assert {"올림픽", "olympic", "unheardof"} <= {phrase["query"] for phrase in phrases(clause)}
    assert all(phrase["fields"] == ["title^2", "body"] and phrase["boost"] > 0 for phrase in phrases(clause))
    options = "--from", "ko", "--text", "올림픽 Unheardof", "--field", "title^2", "--field", "body"
    assert json.loads(cst("translate", languages.path, *options).stdout) == clause
    with serving(languages.path) as client:
        body = {"from": "ko", "text": "올림픽 Unheardof", "fields": ["title^2", "body"]}
        assert client.post("/translate", json=body).json()["query"] == clause
        assert client.post("/translate", json=body | {"fields": []}).status_code == 400


def test_a_text_without_words_matches_nothing(languages):
    assert languages.translate("ko", ' *:* "" ', fields=["body"]) == {"match_none": {}}


def test_a_dotted_name_is_also_kept_whole(languages):
    clause = languages.translate("ko", "Array.from은 max_age", fields=["body"])
    assert {"Array.from", "max_age", "array"} < {phrase["query"] for phrase in phrases(clause)}


def test_a_long_text_leaves_room_for_the_front_ends_clauses(languages):
    text = " ".join(f"태권도 올림픽 a{number}.b" for number in range(5000)) + "_" * 100_000 + "a" * 100_000
    assert len(phrases(languages.translate("ko", text, fields=["body"]))) <= 50


def test_each_token_on_each_field_counts_against_the_servers_limit(languages):
    def tokens(fields):
        clause = languages.translate(
            "ko", "올림픽 " + "태권도무술경기" * 9, fields=[f"f{n}" for n in range(fields)]
        )
        return [re.findall(r"[a-z\d]+|\w", phrase["query"].lower()) for phrase in phrases(clause)]

    assert sum(map(len, tokens(1))) * 16 > 1024
    assert sum(map(len, tokens(16))) * 16 <= 800
    assert ["olympic"] in tokens(16)


@pytest.mark.parametrize("field", ["", "title^", "title^-1", "title^two", "title,body", "^2"])
def test_a_malformed_field_is_refused(languages, field):
    options = "--from", "ko", "--text", "태권도", "--field", field
    assert "NAME^WEIGHT" in cst("translate", languages.path, *options, status=2).stderr
