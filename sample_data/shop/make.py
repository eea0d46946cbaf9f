"""Writes the shop's files: `python -m sample_data.shop.make`."""

import csv
import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sample_data.shop import FOLDER, drawings


class Kind(NamedTuple):
    about: str
    materials: tuple[str, ...]
    price: int
    # The kinds that would do instead, and those that this one is used with.
    instead: tuple[str, ...] = ()
    used_with: tuple[str, ...] = ()


KINDS = {
    "mug": Kind("Holds 350 ml. Dishwasher safe.", ("stoneware", "enamel"), 9, ("glass",), ("teapot",)),
    "teapot": Kind(
        "Brews one litre, with a steel strainer.", ("stoneware", "enamel"), 28, (), ("mug", "kettle")
    ),
    "kettle": Kind("Boils 1.7 litres and switches itself off.", ("steel", "plastic"), 42, (), ("teapot",)),
    "frying pan": Kind("28 cm wide, for every hob.", ("iron", "steel"), 38, ("saucepan",)),
    "saucepan": Kind("Holds two litres, for every hob.", ("steel", "enamel"), 32, ("frying pan",)),
    "bowl": Kind("16 cm wide, for soup or cereal.", ("stoneware", "bamboo"), 8, ("plate",)),
    "plate": Kind("27 cm wide. Dishwasher safe.", ("stoneware", "bamboo"), 10, ("bowl",)),
    "glass": Kind("Holds 300 ml, for water or juice.", ("tinted", "recycled"), 5, ("mug",)),
    "lamp": Kind("45 cm tall, for a desk or a bedside.", ("linen", "steel"), 55),
    "cushion": Kind("45 cm square, filled with feathers.", ("linen", "velvet"), 24),
    "mug tree": Kind("A hook for each mug. Fits any mug.", ("bamboo", "steel"), 16, (), ("mug",)),
    "kettle descaler": Kind(
        "Clears a kettle in ten minutes. For every kettle.", ("liquid",), 4, (), ("kettle",)
    ),
    "teapot cosy": Kind("Keeps a teapot warm. Fits a one-litre teapot.", ("wool",), 12, (), ("teapot",)),
    "pan lid": Kind(
        "Fits a frying pan or a saucepan. Turns a frying pan into a saucepan.",
        ("steel",),
        14,
        (),
        ("frying pan", "saucepan"),
    ),
    "plate rack": Kind(
        "A slot for each plate. Takes a dinner plate or a bowl.",
        ("bamboo", "steel"),
        18,
        (),
        ("plate", "bowl"),
    ),
    "lamp bulb": Kind("Warm light for a desk lamp or a floor lamp.", ("frosted",), 6, (), ("lamp",)),
    "cushion cover": Kind(
        "Fits a 45 cm cushion. The cushion is not included.", ("linen", "velvet"), 13, (), ("cushion",)
    ),
}
BRANDS = ("Hearthling", "Oddpenny", "Marlow & Finch", "Tindrum")

# Each search, how often it was made, and what it asks for: a kind, and perhaps a colour or a material.
SEARCHES = """
mug, 9400, mug | kettle, 7100, kettle | cushion, 5200, cushion | lamp, 4300, lamp | teapot, 3100, teapot
plate, 2700, plate | frying pan, 2300, frying pan | saucepan, 1500, saucepan | bowl, 900, bowl | glass, 700, glass
red mug, 420, mug, red | blue cushion, 380, cushion, blue | steel kettle, 350, kettle, steel
velvet cushion, 300, cushion, velvet | black lamp, 260, lamp, black | cushion cover, 240, cushion cover
kettle descaler, 210, kettle descaler | iron frying pan, 190, frying pan, iron | white plate, 170, plate, white
mugs, 160, mug | cups, 140, mug | pillow, 130, cushion | skillet, 110, frying pan | plates, 100, plate
bowls, 90, bowl | glasses, 85, glass | green teapot, 70, teapot, green | mug tree, 60, mug tree
tumbler, 45, glass | navy cushion, 40, cushion, blue | lightbulb, 35, lamp bulb | limescale, 30, kettle descaler
red cup, 28, mug, red | cooking pot, 25, saucepan | iron skillet, 22, frying pan, iron | dishes, 18, plate
yellow pillow, 15, cushion, yellow | soup bowls, 12, bowl | crimson kettle, 9, kettle, red | bedside light, 8, lamp
navy tumblers, 6, glass, blue | enamel cups, 5, mug, enamel | tea cozy, 4, teapot cosy | ketle, 3, kettle
"""


class Product(NamedTuple):
    sku: str
    kind: str
    colour: str
    material: str


def grade(product: Product, kind: str, detail: str = "") -> int:
    """On the ESCI scale."""
    if product.kind == kind:
        return 3 if detail in ("", product.colour, product.material) else 2
    return 2 if product.kind in KINDS[kind].instead else 1 if kind in KINDS[product.kind].used_with else 0


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (FOLDER / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    dice, products, rows = random.Random(0), list[Product](), []
    (FOLDER / "pictures").mkdir(exist_ok=True)
    for name, kind in KINDS.items():
        is_accessory = name in list(KINDS)[10:]
        for place, colour in enumerate(list(drawings.COLOURS)[:: 2 if is_accessory else 1]):
            product = Product(
                f"P{101 + len(products)}", name, colour, kind.materials[place % len(kind.materials)]
            )
            products.append(product)
            photo = f"pictures/{product.sku}.png"
            drawings.draw(name, colour).save(FOLDER / photo, optimize=True)
            price = f"{kind.price * dice.uniform(0.8, 1.3):.0f}.95"
            sold = dice.randrange(10, 90) if is_accessory else dice.randrange(100, 900)
            title = f"{colour} {product.material} {name}".capitalize()
            rows.append((product.sku, title, kind.about, dice.choice(BRANDS), price, sold, photo))
    write("catalogue.csv", ("sku", "title", "about", "brand", "price", "sold", "photo"), rows)
    searches = [one.strip().split(", ") for line in SEARCHES.strip().splitlines() for one in line.split("|")]
    write("searches.csv", ("query", "count"), (search[:2] for search in searches))
    grades = ((text, one.sku, grade(one, *wanted)) for text, _, *wanted in searches for one in products)
    write("grades.csv", ("query", "doc_id", "grade"), grades)


if __name__ == "__main__":
    main()
