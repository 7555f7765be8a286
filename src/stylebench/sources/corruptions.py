"""The common corruptions (Hendrycks and Dietterich, ICLR 2019), and their published CIFAR files."""

from pathlib import Path

from stylebench.errors import StylebenchError

CORRUPTIONS = (
    *("gaussian_noise", "shot_noise", "impulse_noise"),
    *("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    *("snow", "frost", "fog", "brightness"),
    *("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
SEVERITIES = (1, 2, 3, 4, 5)
VARIANTS = len(CORRUPTIONS) * len(SEVERITIES)
MIN_SIDE = 32  # that the library takes
PUBLISHED = {"cifar10": "CIFAR-10-C", "cifar100": "CIFAR-100-C"}


def published_folder(data_dir: Path, dataset: str) -> Path | None:
    """Returns the folder of the data set's published corruptions, if `data_dir` has it."""
    names = [PUBLISHED[dataset]] if dataset in PUBLISHED else []
    for folder in (top / name for name in names for top in (data_dir / dataset, data_dir)):
        if folder.is_dir():
            return folder
        if (archive := folder.with_suffix(".tar")).is_file():
            raise StylebenchError(f"Unpack {archive} where it lies: tar -xf {archive.name}")
    return None


def published_files(folder: Path) -> list[Path]:
    """Returns the file of each corruption, and then that of the labels."""
    files = [folder / f"{name}.npy" for name in (*CORRUPTIONS, "labels")]
    if absent := [file.name for file in files if not file.is_file()]:
        raise StylebenchError(f"{folder} lacks {', '.join(absent)}. Unpack its archive again.")
    return files
