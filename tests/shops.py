"""Two generated shops that list the same products in their own words."""

import numpy as np

_BRANDS = ["Norda", "Velko", "Amara", "Tessin", "Orbix", "Kuno", "Halden", "Zefir"]
_COLOURS = [("black", "onyx"), ("white", "ivory"), ("red", "ruby"), ("grey", "slate"), ("blue", "navy")]
_KINDS = [
    ("headphones", "headset"),
    ("kettle", "water boiler"),
    ("lamp", "light"),
    ("sofa", "couch"),
    ("backpack", "rucksack"),
    ("fridge", "refrigerator"),
]
_TRAITS = [
    "compact",
    "wireless",
    "foldable",
    "quiet",
    "steel",
    "bamboo",
    "portable",
    "deluxe",
    "classic",
    "slim",
    "sturdy",
    "smart",
]


def code(number):
    """No two of the first 234,256 are alike."""
    mixed = number * 7919 % 22**4
    letters = "".join("ABCDEFGHJKLMNPRSTUVWXZ"[mixed // 22**place % 22] for place in range(4))
    return f"{letters[:2]}{100 + number * 37 % 900}{letters[2:]}"


def listings(count, coded=0.6):
    """Item n of `shop` is item n of `market`. Only a share of the market's listings name the part code."""
    shop, market = [], []
    for number in range(count):
        rng = np.random.default_rng(number)
        brand, colour, kind = (each[rng.integers(len(each))] for each in (_BRANDS, _COLOURS, _KINDS))
        traits, price = rng.choice(_TRAITS, 4, replace=False), rng.uniform(10, 400)
        ours = f"{brand} {kind[0]} {code(number)} {colour[0]}"
        theirs = f"{colour[1]} {kind[1]} by {brand} {code(number) * (rng.random() < coded)}"
        shop.append(
            {"id": f"s{number:04}", "title": ours, "text": " ".join(traits[:3]), "price": round(price)}
        )
        price *= rng.uniform(0.8, 1.2)
        market.append(
            {"id": f"m{number:04}", "title": theirs, "text": " ".join(traits[1:]), "price": round(price)}
        )
    return {"shop": shop, "market": market}


def links(numbers):
    return [(f"s{number:04}", f"m{number:04}") for number in numbers]


def is_right(hit):
    return hit.query[1:] == hit.target[1:]
