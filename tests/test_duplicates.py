"""Copies of one picture never lie on both sides of a split; different pictures are all kept."""

import io
import json
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from sklearn.datasets import load_sample_images

from stylebench.cli.main import main
from stylebench.errors import StylebenchError
from stylebench.sources.duplicates import similar_pairs
from stylebench.sources.reading import read_all
from stylebench.sources.selection import select
from stylebench.sources.survey import survey

ROOT = Path("images")
PHOTOS = [
    Image.fromarray(photo).crop((x, y, x + 160, y + 140))
    for photo, corners in zip(
        load_sample_images().images,
        (
            [(0, 140), (160, 140), (0, 280), (160, 280), (320, 280), (480, 280)],
            [(160, 60), (320, 60), (160, 200), (320, 200)],
        ),
        strict=True,
    )
    for x, y in corners
]

pytestmark = pytest.mark.usefixtures("here")


def recompressed(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def captioned(image):
    ImageDraw.Draw(image := image.copy()).text((110, 125), "(c) 2021", "white")
    return image


EDITS = {
    "recompressed": lambda image: recompressed(image, 50),
    "halved": lambda image: recompressed(image.resize((80, 70)), 80),
    "enlarged": lambda image: image.resize((400, 400)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.1),
    "paler": lambda image: ImageEnhance.Color(ImageEnhance.Contrast(image).enhance(0.85)).enhance(
        0.8
    ),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(0.7)),
    "captioned": captioned,
    "grey": lambda image: image.convert("L"),
}


def put(name, image):
    (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(ROOT / name)


def selected(copies="similar"):
    found = survey(ROOT)
    selection = select(found, list(read_all(found.items, 1)), 0.4, 0, copies)
    splits = {name: list(map(found.name_of, own)) for name, own in selection.splits.items()}
    return splits, dict(selection.skipped)


@pytest.mark.parametrize("edit", EDITS)
def test_a_test_image_that_copies_a_training_image_is_left_out_and_named(edit):
    for n, photo in enumerate(PHOTOS):
        put(f"{'train' if n < 8 else 'test'}/{n % 2}/{n}.png", photo)
        if n < 8:
            put(f"test/{n % 2}/copy{n}.png", EDITS[edit](photo))
    assert selected()[1] == {
        f"test/{n % 2}/copy{n}.png": f"it is the same image as train/{n % 2}/{n}.png"
        for n in range(8)
    }
    assert selected("identical")[1] == {}


def test_copies_stay_on_one_side_of_our_split():
    for n, photo in enumerate(PHOTOS):
        put(f"{n % 2}/{n}.png", photo)
        for name, edit in EDITS.items():
            put(f"{n % 2}/{n} {name}.png", edit(photo))
    splits, skipped = selected()
    train, test = ({name[2] for name in splits[split]} for split in ("train", "test"))
    assert (len(train), len(test), train & test, skipped) == (6, 4, set(), {})


def test_an_image_in_two_classes_is_left_out_of_both_and_named(capsys):
    for n, photo in enumerate(PHOTOS):
        put(f"{n % 2}/{n}.png", photo)
    shutil.copy(ROOT / "0/0.png", ROOT / "1/same.png")
    put("0/small.png", EDITS["halved"](PHOTOS[1]))
    main(["data", str(ROOT), "--json"])
    reasons = {one["path"]: one["reason"] for one in json.loads(capsys.readouterr().out)["skipped"]}
    assert sorted(reasons) == ["0/0.png", "0/small.png", "1/1.png", "1/same.png"]
    assert reasons["1/1.png"] == "it is also in another class, as 0/small.png"


def on_a_backdrop(n):
    (image := PHOTOS[1].copy()).paste(PHOTOS[n % 10].resize((12, 12)), (7 * n, 5 * n))
    return image


def on_white(n):
    (image := Image.new("RGB", (160, 160), "white")).paste(
        PHOTOS[n % 10].resize((30, 30 + n // 10 * 9)), (65, 65)
    )
    return image


def in_a_colour(n):
    (image := Image.new("HSV", (96, 96), (0, 0, 255))).paste((n * 13, 255, 200), (20, 20, 76, 76))
    return image.convert("RGB")


@pytest.mark.parametrize(
    ("draw", "count"), [(on_a_backdrop, 20), (on_white, 20), (in_a_colour, 20)]
)
def test_different_pictures_that_look_alike_are_all_kept(draw, count):
    numbers = range(0, count, 3 if draw is in_a_colour else 1)
    for index, n in enumerate(numbers):
        put(f"{'test' if index % 3 == 2 else 'train'}/{index % 2}/{n}.png", draw(n))
    assert selected()[1] == {}


def test_a_tiny_defect_is_no_copy_of_the_flawless_part_and_a_reduction_is():
    context = Image.fromarray(load_sample_images().images[0]).resize((768, 768))
    put("train/good/0.png", context)
    for n, (x, y) in enumerate([(600, 60), (500, 100)]):
        ImageDraw.Draw(flawed := context.copy()).rectangle((x, y, x + 7, y + 7), "black")
        put(f"{('train', 'test')[n]}/defect/{n}.png", flawed)
    assert "train/good/0.png" not in selected()[1]
    put("train/other/small.png", recompressed(context.resize((400, 400)), 70))
    assert "also in another class" in selected()[1]["train/other/small.png"]


def test_a_class_that_looks_like_one_picture_is_refused():
    for n in range(9):
        put(f"good/{n}.png", recompressed(PHOTOS[0], 70 + 3 * n))
        put(f"other/{n}.png", PHOTOS[1 + n])
    with pytest.raises(StylebenchError, match=r"All 9 images of good.*data\.copies: identical"):
        selected()


def test_near_hashes_are_found_among_many_without_comparing_all():
    rng = np.random.default_rng(0)
    hashes = rng.integers(2**64, size=30_000, dtype=np.uint64)
    for n in range(300):
        flipped = sum(1 << int(bit) for bit in rng.choice(64, n % 7, replace=False))
        hashes[-1 - n] = hashes[n] ^ np.uint64(flipped)
    pairs = set(map(tuple, similar_pairs(hashes).tolist()))
    assert pairs >= {(n, 29_999 - n) for n in range(300)}
    assert len(pairs) < 500
    assert len(similar_pairs(np.zeros(3000, np.uint64))) < len(list(combinations(range(300), 2)))
