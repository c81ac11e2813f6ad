"""Copies of a catalogue that `--same` keeps apart are matched as the catalogue alone is."""

import numpy as np
import pytest

import cst_search
from tests.shops import is_right, links, listings

REGIONS = ("north", "east", "south", "west")


def in_regions(path, **options):
    sources = {
        name: [row | {"id": f"{row['id']}-{region}", "region": region} for row in rows for region in REGIONS]
        for name, rows in listings(400).items()
    }
    known = [(f"{a}-{region}", f"{b}-{region}") for a, b in links(range(150)) for region in REGIONS]
    return cst_search.build(sources, known, path=path, **options)


def figures(index, **options):
    """Of the products without a link: accuracy, the best hit's mean probability, and one-to-one recall."""
    best, assigned = (
        [hit for hit in index.match("shop", k=1, one_to_one=each, **options) if hit.query >= "s0150"]
        for each in (False, True)
    )
    return (
        np.mean([*map(is_right, best)]),
        np.mean([hit.probability for hit in best]),
        sum(map(is_right, assigned)) / len(best),
    )


def test_four_regions_named_at_index_time_match_as_one_does(shops, tmp_path):
    assert figures(in_regions(tmp_path, same="region")) == pytest.approx(figures(shops), abs=0.02)


def test_four_regions_named_only_at_match_time_match_as_one_does(shops, tmp_path):
    assert figures(in_regions(tmp_path), same="region") == pytest.approx(figures(shops), abs=0.02)
