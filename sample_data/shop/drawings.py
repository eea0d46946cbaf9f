"""A simple picture for each kind of product, on a square of 100 units."""

from PIL import Image, ImageDraw

COLOURS = {
    "red": "#c8453b",
    "blue": "#3b6fb0",
    "green": "#4f9160",
    "yellow": "#e2b93b",
    "black": "#33363b",
    "white": "#f1efe9",
}
_INK, _METAL = "#22252a", "#b9bec6"
_SIDE = 300

# Each shape is its kind, its points, and its fill where that is not the product's colour.
_Shape = tuple[str, tuple[int, ...]] | tuple[str, tuple[int, ...], str]
SHAPES: dict[str, list[_Shape]] = {
    "mug": [("ring", (56, 36, 84, 66)), ("box", (22, 26, 68, 78))],
    "teapot": [
        ("ring", (64, 40, 90, 68)),
        ("polygon", (30, 66, 8, 38, 16, 36, 32, 50)),
        ("oval", (44, 24, 56, 34)),
        ("oval", (24, 31, 76, 78)),
    ],
    "kettle": [
        ("ring", (58, 28, 86, 68)),
        ("polygon", (18, 22, 64, 22, 72, 76, 26, 76, 30, 36)),
        ("box", (22, 76, 76, 84), _METAL),
    ],
    "frying pan": [
        ("box", (60, 46, 96, 54), _INK),
        ("oval", (6, 20, 66, 80)),
        ("oval", (13, 27, 59, 73), "#555a61"),
    ],
    "saucepan": [("box", (62, 40, 96, 47), _INK), ("box", (12, 36, 66, 74))],
    "bowl": [("box", (38, 68, 62, 76)), ("half", (14, 4, 86, 72))],
    "plate": [("oval", (12, 12, 88, 88)), ("oval", (27, 27, 73, 73))],
    "glass": [("polygon", (30, 18, 70, 18, 64, 84, 36, 84)), ("box", (35, 76, 65, 84), _METAL)],
    "lamp": [
        ("box", (47, 46, 53, 82), _METAL),
        ("box", (32, 80, 68, 87), _METAL),
        ("polygon", (36, 14, 64, 14, 78, 50, 22, 50)),
    ],
    "cushion": [
        ("polygon", (16, 16, 50, 22, 84, 16, 78, 50, 84, 84, 50, 78, 16, 84, 22, 50)),
        ("oval", (47, 47, 53, 53), _INK),
    ],
    "mug tree": [
        ("polygon", (50, 40, 22, 24, 24, 20, 50, 34, 76, 20, 78, 24)),
        ("polygon", (50, 62, 22, 46, 24, 42, 50, 56, 76, 42, 78, 46)),
        ("box", (46, 12, 54, 82)),
        ("box", (28, 80, 72, 88)),
    ],
    "kettle descaler": [
        ("box", (42, 12, 58, 26), _METAL),
        ("box", (32, 24, 68, 88)),
        ("box", (37, 44, 63, 68), "white"),
    ],
    "teapot cosy": [
        ("ring", (44, 18, 56, 32)),
        ("dome", (16, 28, 84, 124)),
        ("box", (14, 72, 86, 80), "white"),
    ],
    "pan lid": [
        ("box", (44, 34, 56, 46), _INK),
        ("dome", (12, 44, 88, 84)),
        ("box", (8, 62, 92, 67), _METAL),
    ],
    "plate rack": [*(("box", (x, 34, x + 5, 72)) for x in range(20, 80, 14)), ("box", (12, 68, 88, 78))],
    "lamp bulb": [("box", (40, 62, 60, 86), _METAL), ("oval", (26, 14, 74, 68))],
    "cushion cover": [("box", (16, 18, 84, 82)), ("box", (22, 26, 78, 30), _METAL)],
}


def draw(kind: str, colour: str) -> Image.Image:
    # Drawn large and then shrunk, which smooths the edges.
    scale = 3 * _SIDE // 100
    picture = Image.new("RGB", (100 * scale, 100 * scale), "white")
    pen = ImageDraw.Draw(picture)
    for name, units, *own in SHAPES[kind]:
        points, fill = [unit * scale for unit in units], str(own[0]) if own else COLOURS[colour]
        if name == "ring":
            pen.ellipse(points, outline=_INK, width=4 * scale)
        elif name == "box":
            pen.rounded_rectangle(points, 2 * scale, fill, _INK, scale)
        elif name == "oval":
            pen.ellipse(points, fill, _INK, scale)
        elif name == "polygon":
            pen.polygon(points, fill, _INK, scale)
        else:
            start = 0 if name == "half" else 180
            pen.chord(points, start, start + 180, fill, _INK, scale)
    return picture.resize((_SIDE, _SIDE), Image.Resampling.BOX).quantize(16)
