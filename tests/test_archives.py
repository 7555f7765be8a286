"""Small files in the true formats, whose checksums and counts stand in for the official ones."""

import hashlib
import io
import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from support import tar
from torchvision import datasets
from torchvision.datasets import CIFAR10, STL10

from stylebench.data import caltech256, cifar10, dtd, stl10
from stylebench.errors import StylebenchError

NAMES = ["airplane", "bird", "car"]


def md5(content):
    return hashlib.md5(content).hexdigest()


def jpeg(level, mode="RGB", size=(30, 20)):
    Image.new("L", size, level).convert(mode).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def noise(count, side):
    return np.random.default_rng(count).integers(256, size=(count, side, side, 3), dtype=np.uint8)


def assert_holds(split, images):
    """Row n of `images` has the label n mod 3."""
    read = zip(split.labels.tolist(), split.images.permute(0, 2, 3, 1).numpy(), strict=True)
    written = sorted((row % 3, image.tobytes()) for row, image in enumerate(images))
    assert sorted((label, image.tobytes()) for label, image in read) == written


def make_cifar10(monkeypatch, url):
    def batch(images):
        planes = images.transpose(0, 3, 1, 2).reshape(-1, 3072)
        return pickle.dumps({"data": planes, "labels": [0, 1, 2]})

    train, test = noise(15, 32), noise(3, 32)
    batches = {f"data_batch_{n + 1}": batch(train[3 * n : 3 * n + 3]) for n in range(5)}
    monkeypatch.setattr(CIFAR10, "train_list", [[n, md5(b)] for n, b in batches.items()])
    batches |= {"test_batch": batch(test), "batches.meta": pickle.dumps({"label_names": NAMES})}
    monkeypatch.setattr(CIFAR10, "test_list", [["test_batch", md5(batches["test_batch"])]])
    monkeypatch.setitem(CIFAR10.meta, "md5", md5(batches["batches.meta"]))
    content = tar({f"cifar-10-batches-py/{name}": b for name, b in batches.items()})
    monkeypatch.setattr(cifar10, "ARCHIVE", cifar10.ARCHIVE._replace(url=url, md5=md5(content)))

    def check(data):
        assert data.classes == NAMES
        assert_holds(data.train, train)
        assert_holds(data.tests["test"], test)

    return cifar10.read, "cifar-10-python.tar.gz", content, check


def make_stl10(monkeypatch, url):
    images, files = {"train": noise(6, 96), "test": noise(3, 96)}, {}
    for split, own in images.items():
        files[f"{split}_X.bin"] = own.transpose(0, 3, 2, 1).tobytes()  # column by column
        files[f"{split}_y.bin"] = bytes(row % 3 + 1 for row in range(len(own)))
        listed = [[name, md5(files[name])] for name in list(files)[-2:]]
        monkeypatch.setattr(STL10, f"{split}_list", listed)
    monkeypatch.setattr(STL10, "train_list", [*STL10.train_list, ["unlabeled_X.bin", "absent"]])
    content = tar({f"stl10_binary/{name}": own for name, own in files.items()})
    monkeypatch.setattr(stl10, "ARCHIVE", stl10.ARCHIVE._replace(url=url, md5=md5(content)))

    def check(data):
        assert (data.classes[:3], len(data.classes)) == (NAMES, 10)
        assert_holds(data.train, images["train"])
        assert_holds(data.tests["test"], images["test"])

    return stl10.read, "stl10_binary.tar.gz", content, check


def make_caltech256(monkeypatch, url):
    # Each image is one grey level of its own; the spiders' start at 100.
    files = {f"056.dog/056_{n:04d}.jpg": jpeg(n, "RGB" if n % 2 else "L") for n in range(62)}
    files |= {f"198.spider/198_{n:04d}.jpg": jpeg(100 + n) for n in range(63)}
    files |= {"198.spider/RENAME2": b"#!/bin/sh", "056.dog/greg/vision309/056_0001.jpg": jpeg(99)}
    content = tar({f"256_ObjectCategories/{name}": own for name, own in files.items()}, "w")
    monkeypatch.setattr(caltech256, "IMAGES", 125)
    monkeypatch.setattr(
        caltech256, "ARCHIVE", caltech256.ARCHIVE._replace(url=url, md5=md5(content))
    )

    def check(data):
        train, test = data.train, data.tests["test"]
        assert data.classes == ["dog", "spider"]
        assert (train.images.shape, test.images.shape) == ((120, 3, 256, 256), (5, 3, 224, 224))
        assert train.labels.bincount().tolist() == [60, 60]
        levels = torch.cat([train.images[:, 2, 0, 0], test.images[:, 2, 0, 0]])
        assert sorted(levels.tolist()) == [*range(62), *range(100, 163)]
        assert torch.equal(levels >= 100, torch.cat([train.labels, test.labels]) == 1)
        assert sorted(levels[120:].tolist()) != [60, 61, 160, 161, 162]  # not simply the last

    return caltech256.read, "256_ObjectCategories.tar", content, check


def test_a_folder_of_training_images_gives_caltech256_its_split(monkeypatch, tmp_path):
    read, filename, content, _ = make_caltech256(monkeypatch, "")
    (tmp_path / filename).write_bytes(content)
    (train := tmp_path / "train").mkdir()
    for n in range(2, 62):
        (train / f"056_{n:04d}.jpg").touch(), (train / f"198_{n:04d}.jpg").touch()
    test = read(tmp_path, train).tests["test"]
    assert sorted(test.images[:, 2, 0, 0].tolist()) == [0, 1, 100, 101, 162]
    (train / "198_0000.jpg").touch()
    with pytest.raises(StylebenchError, match=r"61 images of 198\.spider"):
        read(tmp_path, train)
    (train / "cat.jpg").touch()
    with pytest.raises(StylebenchError, match=r"cat\.jpg, which is no image of Caltech-256"):
        read(tmp_path, train)


def make_dtd(monkeypatch, url):
    files = {"images/banded/banded_0002.jpg": jpeg(10), "images/woven/woven_0001.jpg": jpeg(200)}
    files |= {"images/waffled/.directory": b"[Dolphin]", "labels/test1.txt": b"banded/x.jpg"}
    content = tar({f"dtd/{name}": own for name, own in files.items()})
    monkeypatch.setattr(dtd, "IMAGES", 2)
    monkeypatch.setattr(dtd, "ARCHIVE", dtd.ARCHIVE._replace(url=url, md5=md5(content)))

    def check(data):
        assert data.train.images.shape == (2, 3, 256, 256)
        assert data.train.images.unique().tolist() == [10, 200]

    return dtd.read, "dtd-r1.0.1.tar.gz", content, check


@pytest.fixture(params=[make_cifar10, make_stl10, make_caltech256, make_dtd])
def official(request, monkeypatch, host):
    return request.param(monkeypatch, host.url)


def test_it_is_downloaded_once_and_read_whole(official, host, tmp_path):
    read, filename, content, check = official
    host.status, host.body = 200, content
    check(first := read(tmp_path / "data"))
    host.status = 404
    assert all(map(torch.equal, read(tmp_path / "data").train, first.train))
    assert [path.name for path in (tmp_path / "data").iterdir()] == [filename]


def test_an_unpacked_copy_is_read_and_refused_once_a_file_is_gone(official, tmp_path):
    read, filename, content, check = official
    (tmp_path / filename).write_bytes(content)
    shutil.unpack_archive(tmp_path / filename, tmp_path / "data")
    check(read(tmp_path / "data"))
    needed = ("data_batch_3", "test_y.bin", "198_0007.jpg", "woven_0001.jpg")
    next(path for path in (tmp_path / "data").rglob("*") if path.name in needed).unlink()
    with pytest.raises(StylebenchError, match="is incomplete or damaged"):
        read(tmp_path / "data")


@pytest.mark.parametrize("fault", ["not found", "web page", "cut off", "wrong checksum"])
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(official, host, tmp_path, fault):
    read, _, content, _ = official
    host.status, host.body, host.missing_bytes = {
        "not found": (404, b"", 0),
        "web page": (200, b"<html>Moved</html>", 0),
        "cut off": (200, content[:-100], 100),
        "wrong checksum": (200, content + bytes(512), 0),
    }[fault]
    with pytest.raises(StylebenchError, match=r"download failed.*Put .* in that folder"):
        read(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_users_damaged_archive_is_named_and_kept(official, tmp_path):
    read, filename, content, _ = official
    (tmp_path / filename).write_bytes(content[:-1])
    with pytest.raises(StylebenchError, match=f"{filename} is damaged"):
        read(tmp_path)
    assert (tmp_path / filename).read_bytes() == content[:-1]


def test_the_checksums_and_addresses_are_torchvisions(monkeypatch, tmp_path):
    asked = []

    def note(url, *_, md5, **__):
        asked.append((url, md5))

    monkeypatch.setattr(datasets.caltech, "download_and_extract_archive", note)
    monkeypatch.setattr(datasets.dtd, "download_and_extract_archive", note)
    for reader in (datasets.Caltech256, datasets.DTD):
        with pytest.raises(RuntimeError, match="not found"):
            reader(tmp_path, download=True)
    assert [md5 for _, md5 in asked] == [caltech256.ARCHIVE.md5, dtd.ARCHIVE.md5]
    assert [url.partition("?")[0] for url, _ in asked] == [caltech256.ARCHIVE.url, dtd.ARCHIVE.url]
