"""Small copies of ImageNet as it is downloaded. torchvision's reader vouches for their formats."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from support import planned, tar
from torchvision.datasets import ImageNet

from stylebench.data.imagenet import pack
from stylebench.errors import StylebenchError
from stylebench.spec.data import DataSettings

DEVKIT, SOLUTION = "ILSVRC2012_devkit_t12", "LOC_val_solution.csv"
TRAIN_TAR, VAL_TAR = "ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"
# The devkit numbers the classes from 1, and not in the order of their names.
CLASSES = ["n02119789", "n01440764", "n02100735"]
TRUTH = [3, 1, 2, 2, 1, 3]
STUDY = """\
data: {name: imagenet}
training: {epochs: 1, phases: {only: {until: 1, crop: 32, batch_size: 2}}}
methods: {baseline: {}}
"""


def jpeg(name, number):
    """Its grey level tells its class: 50, 120 and 190, in the order of their names."""
    level = 50 + 70 * sorted(CLASSES).index(name)
    Image.new("L", (30 + number, 20), level).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


TRAIN = {name: {f"{name}_{n}.JPEG": jpeg(name, n) for n in (9, 10, 2)} for name in CLASSES}
LABELS = {f"ILSVRC2012_val_{n:08d}": CLASSES[number - 1] for n, number in enumerate(TRUTH, 1)}
VAL = {f"{stem}.JPEG": jpeg(name, int(stem[-1])) for stem, name in reversed(LABELS.items())}
CLASS_TARS = {f"{name}.tar": tar(files, "w") for name, files in TRAIN.items()}
FOLDERS = {f"train/{name}/{file}": own for name in TRAIN for file, own in TRAIN[name].items()}
TABLE = "ImageId,PredictionString\n" + "".join(
    f"{stem},{name} 1 2 30 40 {name} 5 6 7 8 \n" for stem, name in reversed(LABELS.items())
)


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def devkit():
    fields = ["ILSVRC2012_ID", "WNID", "words", "gloss", "num_children"]
    rows = [(n, name, "a, b", "c", 0) for n, name in enumerate(CLASSES, 1)]
    synsets = np.array([*rows, (4, "n00001740", "entity", "", 3)], [(f, object) for f in fields])
    savemat(meta := io.BytesIO(), {"synsets": synsets[:, None]})
    truth = "".join(f"{number}\n" for number in TRUTH).encode()
    files = {"meta.mat": meta.getvalue(), "ILSVRC2012_validation_ground_truth.txt": truth}
    return within(f"{DEVKIT}/data", files)


FLAT = FOLDERS | within("val", VAL)
OFFICIAL = {TRAIN_TAR: tar(CLASS_TARS, "w"), VAL_TAR: tar(VAL, "w")}
OFFICIAL[f"{DEVKIT}.tar.gz"] = tar(devkit())
KAGGLE = within("ILSVRC/Data/CLS-LOC", FLAT) | {SOLUTION: TABLE.encode()}
LAYOUTS = {
    "three archives": (OFFICIAL, ""),
    "unpacked once": (within("train", CLASS_TARS) | within("val", VAL) | devkit(), ""),
    "unpacked beside the archives": (OFFICIAL | FLAT | {"val/._x.JPEG": b""}, ""),
    "under the archives' names": (
        within(TRAIN_TAR[:-4], CLASS_TARS) | within(VAL_TAR[:-4], VAL) | within(DEVKIT, devkit()),
        "",
    ),
    "Kaggle": (KAGGLE, ""),
    "Kaggle's inner folder": (KAGGLE, "ILSVRC/Data/CLS-LOC"),
    "a table from Excel": (FLAT | {SOLUTION: TABLE.replace("\n", "\r\n").encode("utf-8-sig")}, ""),
}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def name_of(root):
    Path("study.yaml").write_text(STUDY)
    plan = planned("study.yaml", folders={"imagenet": root})
    return next(step for step in plan.steps if step.startswith("packed/"))


def packed(root, folder):
    data = pack(root, DataSettings(name="imagenet"), folder)
    data.save(folder / "data")
    return data, {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def sorted_by_torchvision(here, monkeypatch):
    monkeypatch.setattr("torchvision.datasets.imagenet._verify_archive", lambda *_: None)
    root = write(here / "sorted", OFFICIAL)
    assert (len(ImageNet(root, "train")), len(ImageNet(root, "val"))) == (9, 6)
    for name in OFFICIAL:
        (root / name).unlink()
    return root


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_name_and_the_data_of_class_folders(
    layout, sorted_by_torchvision, here
):
    files, inner = LAYOUTS[layout]
    top = write(here / "download", files)
    untouched = {path: path.stat().st_ctime_ns for path in (top, *top.rglob("*"))}
    data, stored = packed(top / inner, here / "one")
    assert stored == packed(sorted_by_torchvision, here / "other")[1]
    assert name_of(top / inner) == name_of(sorted_by_torchvision)
    assert data.classes == sorted(CLASSES)
    for images, labels in data.splits.values():
        assert images[:][:, 0, 0, 0].tolist() == (50 + 70 * labels).tolist()
    assert {path: path.stat().st_ctime_ns for path in (top, *top.rglob("*"))} == untouched


def test_other_labels_or_another_image_in_a_tar_give_another_name(here):
    root = write(here / "download", OFFICIAL)
    names = {name_of(root)}
    changed = {f"{CLASSES[0]}.tar": tar({"other.JPEG": jpeg(CLASSES[0], 0)}, "w")}
    names.add(name_of(write(root, {TRAIN_TAR: tar(CLASS_TARS | changed, "w")})))
    relabelled = TABLE.replace(f"1,{CLASSES[2]}", f"1,{CLASSES[0]}")
    names.add(name_of(write(root, {SOLUTION: relabelled.encode()})))
    assert len(names) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FLAT, f"gives their classes. Put {DEVKIT}.tar.gz or Kaggle's {SOLUTION} there"),
        (FOLDERS, "has no val images of ImageNet"),
        ({"imagenet-object-localization-challenge.zip": b""}, "Unzip it"),
        (OFFICIAL | {TRAIN_TAR: OFFICIAL[TRAIN_TAR][:15_000]}, f"{TRAIN_TAR} can't be read"),
        (OFFICIAL | {VAL_TAR: b"<html>Log in</html>"}, f"{VAL_TAR} can't be read"),
        (OFFICIAL | {VAL_TAR: tar(dict([*VAL.items()][1:]), "w")}, "lacks 1 of the 6 labelled"),
        (OFFICIAL | {f"{DEVKIT}.tar.gz": tar(devkit())[:200]}, "tar.gz is damaged"),
        (FLAT | devkit() | {f"{DEVKIT}/data/meta.mat": b""}, f"{DEVKIT} is damaged"),
        (FLAT | {SOLUTION: b"id,class\n1,2\n"}, f"{SOLUTION} is damaged"),
        (FLAT | devkit() | {"val/mine.jpg": b""}, "have no label, such as mine"),
        (
            FLAT | within("val/n01440764", dict([*VAL.items()][:2])),
            r"4 image\(s\) that are in none",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_incomplete_copy_is_refused_with_its_cause(files, message, here):
    with pytest.raises(StylebenchError, match=message):
        name_of(write(here / "download", files))


def test_a_damaged_image_in_a_tar_is_named(here):
    name = "ILSVRC2012_val_00000002.JPEG"
    root = write(here / "download", OFFICIAL | {VAL_TAR: tar(VAL | {name: b"?"}, "w")})
    with pytest.raises(StylebenchError, match=f"{name} in .*{VAL_TAR} is damaged"):
        packed(root, here / "step")
