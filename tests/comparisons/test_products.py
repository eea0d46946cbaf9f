import base64
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from judging import InputError, JudgingError, ReadOptions, Workbench
from judging.evaluation.pictures import Picture, picture_of
from tests.comparisons.test_adding import grade_all

OLD, NEW = {"q": ["a", "b"]}, {"q": ["a", "c"]}
SHOP = [
    {"id": "a", "title": "Oak table", "brand": "Wald", "price": 120, "photo": "img/a.png"},
    {"id": "b", "title": "Oak chair", "brand": "Wald", "price": 45.5, "photo": "img/b.jpg"},
    {
        "id": "c",
        "title": "Pine chair",
        "brand": "=Kiefer",
        "price": None,
        "photo": "https://IMG.example.com/c.png",
    },
]
PRODUCT = ReadOptions(show=("brand", "price"), image="photo")


def cards(workbench, name="c"):
    return {card.title: card for card in workbench.labelling.hand_out(name, "ann").cards}


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop/img").mkdir(parents=True)
    Image.new("RGBA", (1200, 600), "red").save(tmp_path / "shop/img/a.png")
    Image.new("RGB", (40, 80), "blue").save(tmp_path / "shop/img/b.jpg")
    pd.DataFrame(SHOP).to_csv(tmp_path / "shop/products.csv", index=False, float_format="%g")
    return tmp_path / "shop/products.csv"


def create(workbench, docs, options=PRODUCT, **more):
    return workbench.comparisons.create(OLD, NEW, name="c", docs=docs, options=options, scope="union", **more)


def test_a_title_is_enough_and_the_rest_is_named(workbench, shop):
    made = create(workbench, shop, ReadOptions())
    assert made.without_text == 0
    assert "will not see the columns brand, price, photo" in " ".join(made.warnings)
    assert "will not see" not in " ".join(create(workbench, shop).warnings)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_fields_and_a_text_of_several_columns_in_every_format(workbench, tmp_path, ending):
    path, frame = (
        tmp_path / f"shop.{ending}",
        pd.DataFrame(SHOP).rename(columns={"title": "Name"}).astype({"price": object}),
    )
    frame.loc[0, "price"], frame.loc[2, "brand"] = 120, "Kiefer"
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers[ending](path, index=False) if ending in writers else frame.to_json(
        path, orient="records", lines=True
    )
    create(workbench, path, ReadOptions(text=("name", "brand"), show=("price",)))
    assert {row.text: row.fields for row in workbench.labelling.queue("c").rows()} == {
        "Name: Oak table\nbrand: Wald": (("price", "120"),),
        "Name: Oak chair\nbrand: Wald": (("price", "45.5"),),
        "Name: Pine chair\nbrand: Kiefer": (),
    }


@pytest.mark.parametrize(
    "options",
    [ReadOptions(show=("prise",)), ReadOptions(image="prise"), ReadOptions(text=("brand", "prise"))],
)
def test_a_column_that_is_not_there(workbench, shop, options):
    with pytest.raises((JudgingError, InputError), match=r"products.csv: .*'prise'.*price"):
        create(workbench, shop, options)


def test_a_new_price_voids_no_grade(workbench, shop):
    create(workbench, shop)
    grade_all(workbench)
    shop.write_text(shop.read_text().replace("120", "99"))
    assert create(workbench, shop).graded == 3
    assert ("price", "99") in workbench.reports.side_by_side("c", "q").baseline[0].document.fields


def test_the_card_and_the_workbook_carry_the_fields(workbench, shop, tmp_path):
    create(workbench, shop)
    assert cards(workbench)["Oak chair"].fields == (("brand", "Wald"), ("price", "45.5"))
    workbench.labelling.queue("c").write(tmp_path / "queue.xlsx")
    book = openpyxl.load_workbook(tmp_path / "queue.xlsx")
    header, *rows = book.worksheets[0].iter_rows()
    names = [cell.value for cell in header]
    assert "brand: Wald\nprice: 120" in [row[names.index("fields")].value for row in rows]
    for row in rows:
        row[names.index("grade")].value = 1
    book.save(tmp_path / "queue.xlsx")
    assert workbench.labelling.record("c", tmp_path / "queue.xlsx", labeller="bob").saved == 3


class TestPictures:
    def thumbnail(self, workbench, title="Oak table", name="c"):
        picture = cards(workbench, name)[title].picture
        assert picture.state == "stored"
        url = workbench.comparisons.thumbnails(name, [picture])[picture.source]
        return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))

    @pytest.mark.parametrize(
        ("kind", "white", "format"),
        [("<u2", 65535, "PNG"), (">u2", 65535, "TIFF"), ("<i4", 10**6, "TIFF"), ("<f4", 1, "TIFF")],
    )
    def test_deep_greys_keep_their_shades(self, workbench, shop, kind, white, format):
        stripes = np.repeat([[0, white / 4, white]], 32, axis=1).repeat(32, axis=0)
        Image.fromarray(stripes.astype(kind)).save(shop.parent / "img/a.png", format)
        create(workbench, shop)
        shown = self.thumbnail(workbench).convert("L")
        assert [shown.getpixel((x, 16)) for x in (16, 48, 80)] == pytest.approx([0, 64, 255], abs=3)

    def test_local_ones_become_thumbnails_and_remote_ones_need_their_host(self, workbench, shop):
        assert "img.example.com" in " ".join(create(workbench, shop).warnings)
        assert (self.thumbnail(workbench).size, self.thumbnail(workbench, "Oak chair").size) == (
            (480, 240),
            (40, 80),
        )
        assert cards(workbench)["Pine chair"].picture == Picture("blocked", "img.example.com")
        allowed = workbench.comparisons.configure("c", image_hosts=["https://img.example.com/"])
        assert "img.example.com" not in " ".join(allowed.warnings)
        assert cards(workbench)["Pine chair"].picture == Picture("remote", SHOP[2]["photo"])
        assert workbench.comparisons.thumbnails("c", [Picture("stored", "0" * 32)]) == {}

    @pytest.mark.parametrize("inside", ["img/a.png", "shop/img/a.png", "a.png"])
    def test_from_a_zip(self, workbench, shop, tmp_path, inside):
        with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
            archive.write(shop.parent / "img/a.png", inside)
        made = create(workbench, SHOP, pictures=tmp_path / "pictures.zip")
        assert "1 picture not found (img/b.jpg)" in " ".join(made.warnings)
        assert self.thumbnail(workbench).size == (480, 240)
        assert cards(workbench)["Oak chair"].picture == Picture("missing")

    def test_only_pictures_under_the_folder_are_read(self, workbench, shop, tmp_path):
        (shop.parent / "img/a.png").rename(tmp_path / "outside.png")
        shop.write_text(shop.read_text().replace("img/a.png", "../outside.png"))
        (shop.parent / "img/b.jpg").write_text("<svg/>")
        said = " ".join(create(workbench, shop).warnings)
        assert "1 picture outside the pictures' folder" in said and "1 picture not readable" in said
        assert not list(workbench.workspace.path.glob("data/pictures-*"))

    def test_they_travel_with_bundles_backups_and_stored_runs(self, diffset, workbench, shop, tmp_path):
        create(workbench, shop)
        diffset("backup", "all.zip")
        diffset("restore", "all.zip", "--workspace", "restored")
        with Workbench(tmp_path / "away") as away, Workbench(tmp_path / "restored") as restored:
            away.bundles.merge(workbench.bundles.export("c", tmp_path).path)
            away.comparisons.create("candidate", "baseline", name="d", scope="union")
            for there, name in ((away, "c"), (away, "d"), (restored, "c")):
                assert self.thumbnail(there, name=name).size == (480, 240)
                assert not there.upkeep.check().problems
        next(workbench.workspace.path.glob("data/pictures-*")).unlink()
        assert workbench.upkeep.check().problems

    def test_erasing_a_document_takes_its_picture(self, workbench, shop):
        create(workbench, shop)
        gone = cards(workbench)["Oak table"].picture.source
        workbench.removal.erase(docs=["a"])
        files = list(workbench.workspace.path.glob("data/pictures-*"))
        assert len(files) == 1 and gone not in pd.read_parquet(files[0]).to_csv()
        assert self.thumbnail(workbench, "Oak chair") and not workbench.upkeep.check().problems

    @pytest.mark.parametrize(
        "url",
        [
            "https://ok.test.other.test/a",
            "https://ok.test@other.test/a",
            "https://ok.test\\@other.test/",
            "//ok.test/a",
        ],
    )
    def test_a_host_must_match_whole(self, url):
        assert picture_of(url, ["ok.test"]).state != "remote"


def test_the_esci_scale_brings_its_gains_and_reads_its_letters(workbench):
    qrels = [{"query_id": "q", "doc_id": doc, "grade": word} for doc, word in zip("abc", "CSE", strict=True)]
    workbench.comparisons.create(OLD, NEW, name="c", scale="esci", qrels=qrels)
    ideal = 1 + 0.1 / 1.5849625 + 0.01 / 2
    main = workbench.reports.report("c").main
    assert (main.baseline, main.candidate) == pytest.approx(
        [(0.01 + gain / 1.5849625) / ideal for gain in (0.1, 1)]
    )
    workbench.comparisons.configure("c", scale="wands")
    assert workbench.comparisons.settings("c").gain == "linear"
    workbench.comparisons.configure("c", scale="esci", gain="exponential")
    assert workbench.comparisons.settings("c").gain == "exponential"
