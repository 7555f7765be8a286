"""The classes of ImageNet's validation images, from Kaggle's table or from the official devkit."""

import csv
import io
import tarfile
import zlib
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from stylebench.errors import StylebenchError

SOLUTION, DEVKIT = "LOC_val_solution.csv", "ILSVRC2012_devkit_t12"
DEVKIT_FILES = ("data/meta.mat", "data/ILSVRC2012_validation_ground_truth.txt")


def validation_labels(folders: Sequence[Path]) -> dict[str, str]:
    """Returns each image's WordNet id by its file's stem, from the first labels in `folders`."""
    names = (SOLUTION, f"{DEVKIT}.tar.gz", f"{DEVKIT}.tar", DEVKIT)
    path = next((f / name for f in folders for name in names if (f / name).exists()), None)
    if not path:
        raise StylebenchError(
            f"ImageNet's validation images are not in class folders, and nothing in {folders[0]} "
            f"gives their classes. Put {DEVKIT}.tar.gz or Kaggle's {SOLUTION} there."
        )
    try:
        return _from_solution(path) if path.name == SOLUTION else _from_devkit(path)
    except (OSError, EOFError, LookupError, ValueError, tarfile.TarError, zlib.error) as error:
        raise StylebenchError(
            f"{path} is damaged or incomplete ({error!r}). Put a whole copy there."
        ) from None


def _from_solution(path: Path) -> dict[str, str]:
    """A row lists its image's boxes, each as `<class> left top right bottom`, all of one class."""
    lines = path.read_text("utf-8-sig").splitlines()
    rows = csv.DictReader(filter(None, map(str.strip, lines)), restval="", skipinitialspace=True)
    return {row["ImageId"].strip(): row["PredictionString"].split()[0] for row in rows}


def _from_devkit(path: Path) -> dict[str, str]:
    """Line n of the ground truth numbers image n's class, in an order that meta.mat gives."""
    meta, truth = _devkit_files(path)
    matlab = import_module("scipy.io.matlab")  # not at the top, where every job would load NumPy
    try:
        synsets = matlab.loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
    except matlab.MatReadError as error:
        raise ValueError(error) from None
    classes = {int(synset[0]): str(synset[1]) for synset in synsets}  # ILSVRC2012_ID and WNID
    numbers = map(int, truth.decode("utf-8-sig").split())
    return {f"ILSVRC2012_val_{line:08d}": classes[n] for line, n in enumerate(numbers, 1)}


def _devkit_files(path: Path) -> list[bytes]:
    if path.is_dir():
        # Some programs unpack into a folder of the archive's name.
        top = path / DEVKIT if (path / DEVKIT).is_dir() else path
        return [(top / name).read_bytes() for name in DEVKIT_FILES]
    with tarfile.open(path) as tar:
        files = (tar.extractfile(f"{DEVKIT}/{name}") for name in DEVKIT_FILES)
        return [file.read() for file in files if file]
