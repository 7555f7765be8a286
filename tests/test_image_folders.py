"""ImageNet's class folders, and folders of paintings."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import write_imagenet

from stylebench.data import imagenet, pictures, tiles
from stylebench.data.crops import Crops, draw_window
from stylebench.data.dataset import Dataset
from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import IMAGE_SETS
from stylebench.spec.data import DataSettings


@pytest.fixture
def root(tmp_path):
    return write_imagenet(tmp_path / "imagenet", train=4)


def packed(root, **subset):
    folder = root.with_name("step")
    imagenet.pack(root, DataSettings(name="imagenet", **subset), folder).save(folder / "data")
    return Dataset.load(folder.rename(root.with_name("moved")) / "data")


def test_every_format_is_resized_once_and_keeps_its_label(root):
    (root / "train/n00/._0.JPEG").write_text("litter")
    (root / "train/.ipynb_checkpoints").mkdir()
    data = packed(root)
    assert data.classes == ["n00", "n01"]
    for (images, labels), count in zip(data.splits.values(), (8, 4), strict=True):
        assert images[:].shape == (count, 3, 224, 224)
        levels = images[:].float().mean((1, 2, 3))
        assert levels.tolist() == pytest.approx((50 + 100 * labels).tolist(), abs=2)
    shapes = {tuple(data.train.images.packs[160].image(row).shape[1:]) for row in range(8)}
    assert shapes == {(160, 240), (160, 200), (160, 160), (213, 160)}


def test_the_images_stay_on_the_disk(root):
    images = packed(root).train.images
    before = images[torch.tensor([5, 0])]
    path, starts = images.packs[352]
    with path.open("r+b") as file:  # every image but those two is wiped
        for row in (1, 2, 3, 4, 6, 7):
            file.seek(starts[row])
            file.write(bytes(int(starts[row + 1] - starts[row])))
    assert torch.equal(images[torch.tensor([5, 0])], before)
    with pytest.raises(OSError, match="cannot identify"):
        images[1:2]


def test_a_subset_is_balanced(root):
    data = packed(root, train_per_class=2, test_per_class=1)
    assert [split.labels.bincount().tolist() for split in data.splits.values()] == [[2, 2], [1, 1]]


def test_random_crops_come_from_the_asked_rows_at_the_asked_size(root):
    images, labels = packed(root).train
    rows = torch.tensor([7, 2, 2, 0])
    crops = Crops.draw(images, rows, 160, 0.08, np.random.default_rng(0)).resized(24)
    assert (crops.shape, crops.dtype) == ((4, 3, 24, 24), torch.uint8)
    assert torch.equal(crops.float().mean((1, 2, 3)) > 100, labels[rows] == 1)
    assert not torch.equal(crops[1], crops[2])


def test_crop_windows_keep_to_their_area_and_aspect():
    rng = np.random.default_rng(0)
    windows = [draw_window(300, 400, 0.25, rng) for _ in range(500)]
    down, across = np.array([[w.bottom - w.top, w.right - w.left] for w in windows]).T
    assert all(w.top >= 0 <= w.left and w.bottom <= 300 and w.right <= 400 for w in windows)
    assert 0.245 < (down * across / 120_000).min() < 0.27
    assert [(across / down).min(), (across / down).max()] == pytest.approx([3 / 4, 4 / 3], abs=0.02)


def test_a_damaged_image_is_named(root):
    path = root / "val/n01/1.JPEG"
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(StylebenchError, match=r"val/n01/1\.JPEG is damaged"):
        packed(root)


def test_a_class_that_one_split_lacks_is_named(root):
    (root / "val/n01").rename(root / "val/n02")
    with pytest.raises(StylebenchError, match="only one of them has n01, n02"):
        packed(root)


def test_paintings_are_read_as_a_person_sees_them(tmp_path):
    (deep := np.full((9, 9), 40 * 16, np.uint16))[4, 4] = 4095
    Image.fromarray(deep).save(tmp_path / "12 bits.PNG")
    Image.new("RGBA", (9, 20), (0, 0, 0, 0)).save(tmp_path / "透明.png")
    sideways = Image.fromarray(np.uint8([[100] * 8 + [200] * 8] * 16))
    (exif := Image.Exif())[274] = 6  # its left edge is the top
    (tmp_path / "more").mkdir()
    sideways.save(tmp_path / "more/camera.jpg", exif=exif, quality=100)
    (tmp_path / "Thumbs.db").write_text("litter")
    images = pictures.read(tmp_path).train.images
    corners = sorted((int(image[0, 0, -1]), int(image[0, -1, 0])) for image in images)
    assert corners == [(40, 40), (100, 200), (255, 255)]


def test_the_built_in_tiles_are_as_many_as_the_plan_counts_on():
    assert tiles.read(Path()).train.images.shape == (IMAGE_SETS["tiles"].extent.train, 3, 32, 32)
