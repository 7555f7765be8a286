"""Small files in the true formats, whose checksums stand in for the official ones."""

import hashlib
import io
import pickle
import shutil
import tarfile

import numpy as np
import pytest
import support
import torch
from torchvision.datasets import CIFAR100

from stylebench.data import cifar100
from stylebench.errors import StylebenchError
from stylebench.plan.inputs import data_fingerprint

NAMES = ["apple", "baby", "bear"]
IMAGES = np.random.default_rng(0).integers(256, size=(9, 32, 32, 3), dtype=np.uint8)
ROWS = {"train": [0, 1, 2, 3, 4, 5], "test": [6, 7, 8]}


def md5(content):
    return hashlib.md5(content).hexdigest()


def write_shard(path, rows):
    support.write_shard(path, IMAGES[rows], [row % 3 for row in rows], NAMES)


def write_parquet(folder):
    write_shard(folder / "train-00000-of-00002.parquet", [5, 3, 1])
    write_shard(folder / "train-00001-of-00002.parquet", [0, 4, 2])
    write_shard(folder / "test-00000-of-00001.parquet", [8, 6, 7])


@pytest.fixture
def archive(monkeypatch):
    members = {"meta": pickle.dumps({"fine_label_names": NAMES})}
    for split, rows in ROWS.items():
        planes = IMAGES[rows].transpose(0, 3, 1, 2).reshape(len(rows), 3072)
        members[split] = pickle.dumps({"data": planes, "fine_labels": [row % 3 for row in rows]})
        monkeypatch.setattr(CIFAR100, f"{split}_list", [[split, md5(members[split])]])
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(f"cifar-100-python/{name}")
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    monkeypatch.setitem(CIFAR100.meta, "md5", md5(members["meta"]))
    monkeypatch.setattr(cifar100, "ARCHIVE", cifar100.ARCHIVE._replace(md5=md5(file.getvalue())))
    return file.getvalue()


@pytest.fixture(autouse=True)
def _no_real_host(host, monkeypatch):
    monkeypatch.setattr(cifar100, "ARCHIVE", cifar100.ARCHIVE._replace(url=host.url))


def assert_whole(data):
    assert data.classes == NAMES
    for name, (images, labels) in {"train": data.train, **data.tests}.items():
        read = zip(labels.tolist(), images.permute(0, 2, 3, 1).numpy(), strict=True)
        written = sorted((row % 3, IMAGES[row].tobytes()) for row in ROWS[name])
        assert sorted((label, image.tobytes()) for label, image in read) == written


@pytest.mark.parametrize("folder", [".", "cifar100", "cifar100/cifar100"])
def test_parquet(tmp_path, folder):
    write_parquet(tmp_path / folder)
    assert_whole(cifar100.read(tmp_path))


def test_further_shards_are_named_test_splits_and_stray_files_are_passed_over(tmp_path):
    write_shard(tmp_path / "train.parquet", ROWS["train"])
    write_shard(tmp_path / "test.parquet", ROWS["test"])
    write_shard(tmp_path / "test_blur-00000-of-00001.parquet", [7])
    for stray in ("._train.parquet", "notes.parquet"):
        (tmp_path / stray).write_text("not an image")
    sizes = [(name, len(split.labels)) for name, split in cifar100.read(tmp_path).tests.items()]
    assert sizes == [("test", 3), ("test_blur", 1)]


@pytest.mark.parametrize("folder", [".", "cifar100"])
def test_the_archive_is_read_without_writing_beside_it(tmp_path, archive, folder):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / CIFAR100.filename).write_bytes(archive)
    assert_whole(cifar100.read(tmp_path))
    assert [path.name for path in (tmp_path / folder).iterdir()] == [CIFAR100.filename]


def test_the_unpacked_archive_gives_the_rows_of_parquet_in_the_same_order(tmp_path, archive):
    (tmp_path / "a.tar.gz").write_bytes(archive)
    shutil.unpack_archive(tmp_path / "a.tar.gz", tmp_path / "official")
    write_parquet(tmp_path / "hub")
    official, hub = cifar100.read(tmp_path / "official"), cifar100.read(tmp_path / "hub")
    assert all(map(torch.equal, official.train, hub.train))
    (tmp_path / "official/cifar-100-python/test").write_bytes(b"")
    with pytest.raises(StylebenchError, match="cifar-100-python is incomplete or damaged"):
        cifar100.read(tmp_path / "official")


def test_with_neither_the_archive_is_downloaded_and_its_steps_keep_their_name(
    tmp_path, archive, host
):
    before = data_fingerprint(tmp_path / "new", "cifar100")
    host.status, host.body = 200, archive
    assert_whole(cifar100.read(tmp_path / "new"))
    assert data_fingerprint(tmp_path / "new", "cifar100") == before


@pytest.mark.parametrize("name", ["train-00001-of-00002.parquet", "test-00000-of-00001.parquet"])
def test_a_damaged_or_missing_shard_is_refused(tmp_path, name):
    write_parquet(tmp_path)
    (tmp_path / name).write_text("version 1\noid sha256:0\nsize 22506830\n")
    with pytest.raises(StylebenchError, match=f"{name} is not CIFAR-100"):
        cifar100.read(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(StylebenchError, match=r"needs \d t.*parquet file"):
        data_fingerprint(tmp_path, "cifar100")


def test_the_fingerprint_follows_content_and_not_place(tmp_path):
    write_parquet(tmp_path / "a")
    write_parquet(tmp_path / "b")
    first = data_fingerprint(tmp_path / "a", "cifar100")
    assert data_fingerprint(tmp_path / "b", "cifar100") == first
    write_shard(tmp_path / "b/test-00000-of-00001.parquet", [8, 6, 0])
    assert data_fingerprint(tmp_path / "b", "cifar100") != first
