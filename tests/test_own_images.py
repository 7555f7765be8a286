"""A user's folder: how its files are decoded, split and reported."""

import errno
import io
import json
import os
import shlex
import shutil
import struct
import unicodedata
import zlib
from pathlib import Path
from unittest.mock import Mock

import imagecodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image, ImageCms
from pillow_heif import from_pillow
from ruamel.yaml import YAML
from support import TINY, assert_same_weights, make_steps, noise_image, planned, write_classes

from stylebench.cli.main import main
from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.errors import StylebenchError
from stylebench.report.scores import Scores
from stylebench.sources.reading import as_seen
from stylebench.spec.declarations import Measure
from stylebench.spec.load import load_study
from stylebench.store.layout import result_of

pytestmark = pytest.mark.usefixtures("here")

ROOT = Path("my images")
SMALL = {"style": {"bank": {"size": 2}}, "seeds": [0]}


@pytest.fixture
def understood(capsys):
    def run(*words, folder=ROOT):
        main(["data", str(folder), "--json", *words])
        return json.loads(capsys.readouterr().out)

    return run


def reasons(found):
    return {one["path"]: one["reason"] for one in found["skipped"]}


def plan_of(folder=ROOT, **data):
    given = {"folder": str(folder), "size": 16, "train_per_class": None, "test_per_class": None}
    return planned(TINY, data=given | data, **SMALL)


def prepared(folder=ROOT, **data):
    plan = plan_of(folder, **data)
    make_steps(plan, [step := plan.samples.named["data"]])
    return Dataset.load(result_of(step))


def saved(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file


def flat(mode, value):
    return Image.new(mode, (8, 8), value)


def paletted():
    (image := flat("P", 1)).putpalette([0, 0, 0, 200, 40, 90])
    return image


PINK, GREY, WHITE = (200, 40, 90), (128,) * 3, (255,) * 3
FORMS = {
    **{form: (flat("RGB", PINK), form, {}, PINK) for form in ("JPEG", "PNG", "BMP", "TIFF", "PPM")},
    **{form: (flat("RGB", PINK), form, {}, PINK) for form in ("WEBP", "AVIF", "GIF", "JPEG2000")},
    "grey": (flat("L", 128), "JPEG", {}, GREY),
    "one bit": (flat("1", 1), "PNG", {}, WHITE),
    "16 bit": (flat("I;16", 32896), "PNG", {}, GREY),
    "8 bits in 16": (flat("I;16", 200), "TIFF", {}, (200,) * 3),
    "16-bit PGM": (flat("I", 32896), "PPM", {}, GREY),
    "float": (flat("F", 0.502), "TIFF", {}, GREY),
    "12 bits in 16": (flat("I;16", 2056), "PNG", {}, GREY),
    "damaged EXIF": (flat("RGB", PINK), "PNG", {"exif": b"Exif\0\0junkjunkjunk"}, PINK),
    "32 bit": (flat("I", 128), "TIFF", {}, GREY),
    "CMYK": (flat("CMYK", (55, 215, 165, 0)), "JPEG", {}, PINK),
    "Lab": (flat("LAB", (137, 128, 128)), "TIFF", {}, GREY),
    "palette": (paletted(), "PNG", {}, PINK),
    "clear palette": (paletted(), "PNG", {"transparency": 1}, WHITE),
    "half clear": (flat("RGBA", (0, 0, 0, 127)), "PNG", {}, GREY),
    "clear grey": (flat("LA", (0, 0)), "PNG", {}, WHITE),
    "animated": (
        flat("RGB", PINK),
        "GIF",
        {"save_all": True, "append_images": [flat("RGB", 0)]},
        PINK,
    ),
    "damaged profile": (flat("RGB", PINK), "PNG", {"icc_profile": b"junk"}, PINK),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_colour_that_a_viewer_shows(name):
    image, form, options, colour = FORMS[name]
    assert as_seen(saved(image, form, **options)).getpixel((4, 4)) == pytest.approx(colour, abs=3)


def test_a_phones_heic_is_read():
    from_pillow(flat("RGB", PINK).resize((64, 64))).save("photo.HEIC", quality=95)
    assert as_seen(Path("photo.HEIC")).getpixel((4, 4)) == pytest.approx(PINK, abs=3)


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"-XYZ").replace(b"bXYZ", b"rXYZ").replace(b"-XYZ", b"bXYZ")
    seen = as_seen(saved(flat("RGB", PINK), "PNG", icc_profile=swapped))
    assert seen.getpixel((0, 0)) == pytest.approx(PINK[::-1], abs=2)


@pytest.mark.parametrize(("mode", "form"), [("RGB", "JPEG"), ("I;16", "PNG"), ("L", "TIFF")])
def test_a_sideways_photo_is_turned_upright(mode, form):
    image, exif = Image.new(mode, (32, 16)), Image.Exif()
    image.paste(Image.new(mode, (16, 16), {"I;16": 65535}.get(mode, "white")))  # the left half
    exif[0x0112] = 6  # turn it clockwise, so that the left goes to the top
    seen = as_seen(saved(image, form, exif=exif))
    assert seen.size == (16, 32)
    assert seen.getpixel((8, 4))[0] > 250 > 5 > seen.getpixel((8, 28))[0]


def test_splits_in_any_case_with_litter_links_and_other_scripts(understood):
    accented = "café noir"
    write_classes(ROOT / "Train", {"猫": 2, accented: 3, "only here": 1})
    write_classes(ROOT / "TEST", {unicodedata.normalize("NFD", accented): 1}, suffix=".JPG")
    write_classes(ROOT / "Validation", {"猫": 1}, suffix=".Tiff")
    write_classes(Path("elsewhere"), {"cats": 2})
    (ROOT / "TEST/猫").symlink_to(Path("elsewhere/cats").resolve())
    (ROOT / "Train/猫/loop").symlink_to("..")
    (ROOT / "up").symlink_to("..")
    noise_image().save(ROOT / "Train/猫/from a.site", "PNG")
    litter = [".DS_Store", "README.md", "Train/猫/._0.png", "Train/猫/Thumbs.db", "TEST/LICENSE"]
    for name in [*litter, "__MACOSX/Train/a.png", "Train/.ipynb_checkpoints/a.png", "notes/a.txt"]:
        (ROOT / name).parent.mkdir(exist_ok=True, parents=True)
        (ROOT / name).write_text("litter")
    assert understood() == {
        "classes": [accented, "only here", "猫"],
        "splits": {
            "train": {accented: 3, "only here": 1, "猫": 3},
            "val": {accented: 0, "only here": 0, "猫": 1},
            "test": {accented: 1, "only here": 0, "猫": 2},
        },
        "skipped": [],
    }
    data = prepared()
    assert {name: sorted(s.labels.tolist()) for name, s in data.tests.items()} == {
        "test": [0, 2, 2],
        "val": [2],
    }


def write_huge_png(path):
    """Only its header is that of 10,000 x 9,000 pixels, so decoding it would call it damaged."""
    content = saved(flat("L", 0), "PNG").getvalue()
    header = b"IHDR" + struct.pack(">II", 10_000, 9_000) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def test_what_is_left_out_is_named_with_its_reason(understood):
    write_classes(ROOT / "train", {"a": 3, "b": 3})
    write_classes(ROOT / "test", {"a": 1, "b": 1, "new": 1})
    Image.open(ROOT / "train/b/0.png").save(ROOT / "test/b/again.bmp")
    (ROOT / "train/a/cut.png").write_bytes(saved(noise_image(), "PNG").getvalue()[:300])
    (ROOT / "train/a/empty.jpg").touch()
    (ROOT / "train/a/gone.jpg").symlink_to("nowhere")
    (ROOT / "train/b/raw.CR2").touch()
    write_huge_png(ROOT / "train/b/huge.png")
    noise_image().save(ROOT / "test/loose.png")
    found = understood()
    assert found["splits"] == {"train": {"a": 3, "b": 3}, "test": {"a": 1, "b": 1}}
    expected = {
        "test/new/0.png": "its class, new, has no training image",
        "test/b/again.bmp": "the same image as train/b/0.png",
        "train/a/cut.png": "damaged",
        "train/a/empty.jpg": "damaged",
        "train/a/gone.jpg": "a link",
        "train/b/raw.CR2": "not read",
        "train/b/huge.png": "more than 80,000,000 pixels",
        "test/loose.png": "no class folder",
    }
    assert reasons(found).keys() == expected.keys()
    assert [path for path, words in expected.items() if words not in reasons(found)[path]] == []
    assert [len(split.labels) for split in prepared().splits.values()] == [6, 2]


def test_without_splits_each_class_gives_its_share_and_copies_stay_together(understood):
    write_classes(ROOT / "unzipped", {"train": 10, "car": 21, "rare": 2, "alone": 1})
    assert understood()["splits"] == {
        "train": {"alone": 1, "car": 17, "rare": 1, "train": 8},
        "test": {"alone": 0, "car": 4, "rare": 1, "train": 2},
    }
    first = prepared().tests["test"].images
    assert not torch.equal(first, prepared(split_seed=1).tests["test"].images)
    for file in list(ROOT.glob("unzipped/car/*")):
        shutil.copy(file, file.with_stem(f"{file.stem} - Copy"))
    (ROOT / "unzipped/train/0.png").rename(ROOT / "unzipped/train/z.png")
    assert understood()["skipped"] == []
    assert torch.equal(prepared().tests["test"].images.unique(dim=0), first.unique(dim=0))


def test_val_is_the_test_split_where_the_test_images_have_no_labels(understood):
    write_classes(ROOT / "train", {"a": 2, "b": 2})
    write_classes(ROOT / "val", {"a": 1, "b": 2})
    write_classes(ROOT, {"test": 1})
    found = understood()
    assert (found["splits"]["test"], list(reasons(found))) == ({"a": 1, "b": 2}, ["test/0.png"])


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ([], "can't be read"),
        (["a"], "at least 2"),
        (["train", "test"], "a folder of images for each class"),
        (["TrainingData", "TestData"], "TestData, TrainingData may be no class"),
        (["TrainingData", "TestSet"], "TestSet, TrainingData may be no class"),
        (["trainset", "testset"], "testset, trainset may be no class"),
        (["cat", "dog", "test_images"], "test_images may be no class"),
        (["image", "mask"], "image may be no class"),
        (
            ["train/a", "train/b", "test/x/a", "test/x/b", "test/y/a"],
            "--train 'train/<class>' --test 'test/x/<",
        ),
        (["cat", "dog", "unlabeled"], "unlabeled may be no class"),
        (["train/cat", "train/dog", "train/masks", "test/cat"], "masks may be no class"),
        (["a/train", "a/test", "b/train"], "the splits are inside the classes"),
        (["a", "b", "again/a", "again/b"], "again hold.s. further folders"),
        (["train/a", "train/b", "train/x/a", "test/a"], "x hold.s. further folders"),
        (["train/steam", "train/diesel", "car"], "a split or a class"),
        (["train/a", "train/b", "val/a", "valid/a"], "two folders for one split"),
        (["images/a", "images/b", "masks/a", "masks/b"], "they are inside images"),
        (["a", "b"], "no test image"),
    ],
)
def test_an_unclear_folder_is_refused_with_its_cause(folders, message, understood):
    write_classes(ROOT, dict.fromkeys(folders, 1))
    with pytest.raises(SystemExit, match=message):
        understood()


@pytest.mark.parametrize(
    ("meaning", "splits"),
    [
        (
            "the classes are photo, sketch",
            {"train": {"photo": 12, "sketch": 8}, "test": {"photo": 3, "sketch": 2}},
        ),
        (
            "they are inside photo",
            {"train": dict.fromkeys("abc", 4), "test": dict.fromkeys("abc", 1)},
        ),
        (
            "they are a, b, c, in all",
            {"train": {"a": 8, "b": 8, "c": 4}, "test": {"a": 2, "b": 2, "c": 1}},
        ),
        (
            "photo trains and sketch tests",
            {"train": dict.fromkeys("abc", 5), "test": {"a": 5, "b": 5, "c": 0}},
        ),
    ],
)
def test_a_refusal_offers_the_settings_and_options_that_settle_it(meaning, splits, understood):
    write_classes(ROOT, dict.fromkeys(["photo/a", "photo/b", "photo/c", "sketch/a", "sketch/b"], 5))
    with pytest.raises(SystemExit) as refusal:
        understood()
    setting, options = str(refusal.value).partition(f"  {meaning}:\n")[2].splitlines()[:2]
    assert understood(*shlex.split(options))["splits"] == splits
    data = prepared(**YAML(typ="safe").load(setting))
    assert data.train.labels.bincount().tolist() == list(splits["train"].values())
    main(["init", "study", "--data", str(ROOT), *shlex.split(options)])
    assert load_study(["study/config/study.yaml"]).main.data.extent.classes == len(splits["train"])


def test_split_names_that_are_joined_and_a_folder_inside_every_class(understood):
    write_classes(ROOT, dict.fromkeys(["TrainingData/a/images", "TrainingData/b/images"], 2))
    write_classes(ROOT, {"TestData/a": 1})
    assert understood()["splits"] == {"train": {"a": 2, "b": 2}, "test": {"a": 1, "b": 0}}


def test_masks_previews_and_icons_are_no_samples(understood):
    write_classes(ROOT, {"a": 3, "b": 3}, ".jpg")
    for name in ("a/0_mask.png", "a/thumb_1.jpg", "b/Folder.jpg", "b/7_mask.png", "b/1.png"):
        noise_image().save(ROOT / name)
    Image.new("L", noise_image().size).save(ROOT / "a/2.png")
    noise_image().save(ROOT / "a/8_sat.jpg")
    for level, name in enumerate(("a/8_mask.png", "a/8_drawing.png")):
        Image.new("L", noise_image().size, 1 + level).save(ROOT / name)
    assert sorted(reasons(understood())) == [
        "a/0_mask.png",
        "a/2.png",
        "a/8_mask.png",
        "a/thumb_1.jpg",
        "b/Folder.jpg",
    ]


def test_many_files_that_are_left_out_for_one_reason_get_one_line(capsys, understood):
    write_classes(ROOT, {"train/a": 2, "train/b": 2, "test/a": 1, "test/new": 40})
    main(["data", str(ROOT)])
    assert capsys.readouterr().out.partition("Left out: 40\n")[2].splitlines() == [
        "  40 in test/new, such as test/new/0.png: its class, new, has no training image"
    ]
    assert len(understood()["skipped"]) == 40


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "The memory ran out"),
        (OSError("out of memory when reading image file"), "The memory ran out"),
        (OSError(errno.EIO, "Input/output error"), r"could not be read \(Input"),
    ],
)
def test_a_fault_of_the_machine_drops_no_image(error, words, understood, monkeypatch):
    write_classes(ROOT, {"a": 2, "b": 2})
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", Mock(side_effect=error))
    with pytest.raises(SystemExit, match=words):
        understood()


def write_deep(scale, dtype, colour=False, suffix=".tif", **options):
    """Class `a` reaches 125 and `b` 250, in units of `scale`. The test image has a glare."""
    for split, label, top in [("train", "a", 125), ("train", "b", 250), ("test", "a", 999)]:
        values = (torch.randint(top + 1, (16, 16, 1)).numpy() * scale).astype(dtype)
        values[0, :4], values[1, 0] = [[0], [0], [top * scale], [top * scale]], 100 * scale
        (ROOT / split / label).mkdir(parents=True)
        file, values = (
            ROOT / split / label / f"0{suffix}",
            values.repeat(3, 2) if colour else values[..., 0],
        )
        if suffix == ".ppm":
            file.write_bytes(b"P6 16 16 65535\n" + values.tobytes())
        else:
            planes = np.moveaxis(values, 2, 0) if "planarconfig" in options else values
            imagecodecs.imwrite(file, np.ascontiguousarray(planes), **options)


@pytest.mark.parametrize(
    ("scale", "dtype", "options", "white"),
    [
        (1, "uint16", {}, 255),
        (4, "uint16", {"suffix": ".png"}, 1023),
        (16, "uint16", {}, 4095),
        (16, "uint16", {"colour": True}, 4095),
        (16, "uint16", {"colour": True, "suffix": ".png"}, 4095),
        (16, "uint16", {"colour": True, "planarconfig": "separate", "photometric": "rgb"}, 4095),
        (16, "uint16", {"colour": True, "suffix": ".jp2", "reversible": True}, 4095),
        (16, ">u2", {"colour": True, "suffix": ".ppm"}, 4095),
        (1 / 256, "float32", {}, 1),
        (1e-5, "float32", {}, 2.5e-3),
        (1000, "int32", {}, 250_000),
    ],
    ids=str,
)
def test_deep_images_share_one_range_from_the_training_ones(
    scale, dtype, options, white, understood
):
    write_deep(scale, dtype, **options)
    assert understood()["range"] == pytest.approx([0, white])
    data = prepared()
    for split in data.splits.values():
        assert split.images[:, :, 1, 0].unique().tolist() == [round(255 * 100 * scale / white)]
    assert prepared(range=[0, 200 * scale + scale / 100]).train.images[0, 0, 1, 0] == 127


def test_a_range_that_would_flatten_the_images_is_refused(understood):
    write_deep(1, "float32")
    Image.fromarray(np.eye(16, dtype="float32") * -9999).save(ROOT / "train/a/no data.tif")
    with pytest.raises(SystemExit, match=r"span -9999 to 250.*data\.range"):
        understood()
    assert understood("--range", "0", "250")["range"] == [0, 250]


def test_a_few_saturated_images_do_not_darken_the_rest(understood):
    for n in range(50):
        values = np.random.default_rng(n).integers(3000, size=(16, 16), dtype="uint16")
        values[0] = 65535 if n == 7 else 0
        (folder := ROOT / ("test" if n > 45 else "train") / "ab"[n % 2]).mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(values).save(folder / f"{n}.png")
    with pytest.raises(SystemExit, match=r"span 0 to 65535.*data\.range"):
        understood()


def test_splits_among_other_words_and_in_doubled_folders(understood):
    write_classes(ROOT / "seg_train/seg_train", {"train station": 2, "test tube": 2})
    write_classes(ROOT / "seg_test/seg_test", {"test tube": 1})
    write_classes(ROOT / "val", {"images": 1})
    found = understood()
    assert found["splits"] == {
        "train": {"test tube": 2, "train station": 2},
        "test": {"test tube": 1, "train station": 0},
    }
    assert list(reasons(found)) == ["val/images/0.png"]
    assert understood(folder=ROOT / "seg_train")["classes"] == found["classes"]


def test_a_name_that_is_not_text_is_shown_with_escapes(understood):
    write_classes(ROOT, {os.fsdecode(b"caf\xe9"): 2, "two\nlines": 2})
    assert understood()["classes"] == prepared().classes == ["caf\\xe9", "two\\nlines"]


def write_table(path, files, names=None, **labels):
    features = {column: {"names": names, "_type": "ClassLabel"} for column in labels if names}
    columns = {"image": [{"bytes": file.read_bytes(), "path": file.name} for file in files]}
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns | labels, metadata=metadata), path)


def test_parquet_gives_the_data_that_the_same_images_in_folders_do():
    train = write_classes(ROOT / "train", {"a": 2, "b": 2})
    test = write_classes(ROOT / "test", {"b": 2})
    write_table(
        Path("hub/data/train-00000-of-00002.parquet"), train[:3], ["a", "b"], label=[0, 0, 1]
    )
    write_table(Path("hub/data/train-00001-of-00002.parquet"), train[3:], ["a", "b"], label=[1])
    write_table(Path("hub/validation/0000.parquet"), test, ["b", "a"], label=[0, 0])
    one, other = prepared(), prepared("hub")
    assert one.classes == other.classes
    for name, split in one.splits.items():
        assert all(map(torch.equal, split, other.splits[name]))
    Path("hub/data/train-00001-of-00002.parquet").unlink()
    with pytest.raises(StylebenchError, match="one of 2 files, and there are 1"):
        plan_of("hub")


def test_two_tables_for_one_split_are_never_merged(understood):
    files = write_classes(Path("images"), {"a": 9})
    for name, rows in {"train": files[:4], "test": files[4:6], "test_corrupted": files[6:]}.items():
        write_table(ROOT / f"{name}.parquet", rows, ["x", "y"], label=[0, 1, 0, 1][: len(rows)])
    with pytest.raises(SystemExit, match=r"--test test_corrupted\.parquet --train train\.parquet"):
        understood()
    found = understood("--train", "train.parquet", "--test", "test.parquet")
    assert (found["splits"]["test"], list(reasons(found))) == (
        {"x": 1, "y": 1},
        ["test_corrupted.parquet"],
    )


@pytest.mark.parametrize(
    ("names", "tested"),
    [
        (["train", "test_1", "test_2"], 8),
        (["trainset", "testset"], 4),
        (["train/part-00000-1f-c000.snappy", "train/part-00001-2e-c000.snappy", "test"], 4),
        (["train-0-of-2.snappy", "train-1-of-2.snappy", "test"], 4),
        (["train", "test_v1", "test_v2"], None),
        (["train", "test_severity_1", "test_severity_5"], None),
        (["data", "data_corrupted"], None),
    ],
    ids=str,
)
def test_shards_are_joined_and_variants_are_refused(names, tested, understood):
    files = write_classes(Path("images"), {"a": 12})
    for n, name in enumerate(names):
        write_table(ROOT / f"{name}.parquet", files[4 * n :][:4], label=list("xyxy"))
    if tested:
        found = understood()
        assert (sum(found["splits"]["test"].values()), found["skipped"]) == (tested, [])
        return
    with pytest.raises(SystemExit, match="several tables") as refusal:
        understood()
    assert not understood(*shlex.split(str(refusal.value).splitlines()[-1]))["skipped"]


def test_copies_of_a_test_image_are_one_piece_of_evidence():
    write_classes(ROOT / "train", {"a": 3, "b": 3})
    for file in write_classes(ROOT / "test", {"a": 2, "b": 2})[:3]:
        shutil.copy(file, file.with_stem(f"{file.stem} again"))
    plan = plan_of()
    make_steps(plan, [plan.runs[0].steps["clean"]])
    scores, measure = Scores(plan), Measure("main", "baseline", "top1", "test")
    outcomes, by_image = scores.outcomes(measure), scores.by_image(measure)
    assert (len(outcomes), len(by_image)) == (4, 7)
    assert outcomes[0].mean() == pytest.approx(by_image[0].mean())
    assert [len(own) for _, own in scores.outcomes_by_class(measure)] == [2, 2]


def test_a_label_number_without_its_name_is_refused_beside_named_ones(understood):
    files = write_classes(Path("images"), {"a": 6})
    write_table(ROOT / "train.parquet", files[:4], ["1", "0"], label=[0, 1, 0, 1])
    write_table(ROOT / "test.parquet", files[4:], label=[0, 0])
    with pytest.raises(SystemExit, match=r"test\.parquet are bare numbers"):
        understood()


def test_parquet_rows_are_reported_and_an_unclear_label_is_asked_for(understood):
    files = write_classes(ROOT, {"a": 7})
    files[1].write_text("damaged")
    write_table(
        table := Path("pets.parquet"), files, kind=[10, 10, 10, 9, 9, None, -1], age=[1] * 7
    )
    with pytest.raises(SystemExit, match="It has image, kind, age"):
        understood(folder=table)
    found = understood("--label", "kind", folder=table)
    assert found["classes"] == ["9", "10"]
    assert sorted(reasons(found)) == [f"pets.parquet, row {row}" for row in (1, 5, 6)]


def test_parquet_without_splits_is_split_and_hides_no_class_folders(understood):
    files = write_classes(ROOT, {"a": 2, "b": 2})
    (ROOT / "notes.parquet").write_text("a stray file")
    assert understood()["classes"] == ["a", "b"]
    for index, name in enumerate("xy"):
        write_table(Path(f"hub/000{index}.parquet"), files[2 * index :][:2], label=[name] * 2)
    assert understood(folder="hub")["splits"]["test"] == {"x": 1, "y": 1}
    shutil.copy("hub/0000.parquet", ROOT)
    with pytest.raises(SystemExit, match="both class folders and 0000"):
        understood()


def test_the_data_is_named_by_its_files_and_not_by_their_place(monkeypatch):
    files = write_classes(ROOT, {"a": 3, "b": 3})
    before = plan_of().runs[0].train
    shutil.copytree(ROOT, "home/moved here")
    (ROOT / "a/notes.txt").touch()
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    assert plan_of("~/moved here").runs[0].train == plan_of().runs[0].train == before
    files[0].rename(moved := ROOT / "b/9.png")
    relabelled = plan_of()
    noise_image().save(moved)
    assert len({before, relabelled.runs[0].train, plan_of().runs[0].train}) == 3
    with pytest.raises(StylebenchError, match="changed while the workflow ran"):
        make_steps(relabelled, [relabelled.samples.named["data"]])


def test_a_folder_beyond_the_memory_limit_streams_and_trains_the_same_network(monkeypatch):
    write_classes(ROOT, {"a": 12, "b": 9})
    held = plan_of(train_per_class=8)
    monkeypatch.setattr("stylebench.spec.data.MAX_BYTES_IN_MEMORY", 1000)
    streamed = plan_of(train_per_class=8)
    weights = []
    for plan in (held, streamed):
        make_steps(plan, [plan.runs[0].steps["pgd"]])
        weights.append(storage.load(result_of(plan.runs[0].train), "classifier").tensors)
    assert_same_weights(*weights)
    images, labels = Dataset.load(result_of(streamed.samples.named["data"])).train
    assert not isinstance(images, torch.Tensor)
    assert labels.bincount().tolist() == [8, 7]


def test_wide_images_are_kept_whole_unless_a_crop_is_asked_for():
    for name, colour in {"a": 60, "b": 200}.items():
        (ROOT / name).mkdir(parents=True)
        for index in range(2):
            pixels = np.full((64, 192), colour + index, "uint8")
            pixels[:, :48] = 255
            Image.fromarray(pixels).save(ROOT / name / f"{index}.png")

    def dark_image(fit):
        images, labels = prepared(fit=fit, copies="identical").train
        return images[labels.argmin(), 0].float()

    with pytest.raises(StylebenchError, match=r"keep only 33%.*data\.fit"):
        dark_image(None)
    assert dark_image("crop").max() == pytest.approx(60, abs=1)
    assert dark_image("stretch")[0, [0, -1]].tolist() == pytest.approx([255, 60], abs=1)
    assert dark_image("pad")[[0, 8, 8], [0, 0, -1]].tolist() == pytest.approx([0, 255, 60], abs=1)
    main(["init", "study", "--data", str(ROOT)])
    assert load_study(["study/config/study.yaml"]).main.data.fit == "stretch"
