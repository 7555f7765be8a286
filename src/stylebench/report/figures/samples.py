"""Draws what the classifiers are shown: the data, each augmentation, and the decoder's work."""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn.functional import one_hot

from stylebench.augment.pipeline import build_parts
from stylebench.core.batch import Batch, Resources
from stylebench.core.hardware import best_device
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset, Split, rank_in_class
from stylebench.plan.plan import Plan
from stylebench.report.figures.charts import distance_matrix
from stylebench.report.figures.grid import ImageRow, image_grid
from stylebench.report.figures.layout import shortened
from stylebench.spec.experiment import Experiment
from stylebench.spec.style import StyleSettings
from stylebench.store.layout import result_of
from stylebench.style.distances import load_distances
from stylebench.style.distillation import side_by_side
from stylebench.style.student import Student
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer

COLUMNS = 10
LETTERS = 9
DATA_ROWS = 3
STYLE_ROWS = 4
MAX_CLASSES = 100


def sample_figures(plan: Plan, name: str) -> dict[str, Figure]:
    experiment = plan.study.experiments[name]
    files = {kind: result_of(step) for kind, step in plan.sampled[name].named.items()}
    data, device = Dataset.load(files["data"]), best_device()
    mean, std = data.colour_moments()
    resources = Resources(device, mean, files, len(data.classes), channels=0, std=std)
    figures = {"data": _data(data), "augmentations": _augmentations(experiment, data, resources)}
    if "stylizer" in files:
        stylizer = load_stylizer(files["stylizer"], device)
        shown = to_float(_across_classes(data.tests["test"]).images[:], device)
        figures["decoder"] = _decoder(stylizer, shown, experiment.style)
        if isinstance(stylizer, Student):
            figures["student"] = _student(stylizer, shown)
    if "distances" in files:
        distances = load_distances(files["distances"])[:MAX_CLASSES, :MAX_CLASSES].numpy()
        classes = data.classes[:MAX_CLASSES]
        figures["distances"] = distance_matrix(pd.DataFrame(distances, classes, classes))
    return figures


def _across_classes(split: Split) -> Split:
    """Return the first image of each of the first classes; with few classes, their second too."""
    order = (rank_in_class(split.labels) * (split.labels.max() + 1) + split.labels).argsort()
    return split.take(order[:COLUMNS])


def _data(data: Dataset) -> Figure:
    def example(split: Split, label: int, rank: int) -> Tensor | None:
        rows = (split.labels == label).nonzero()[rank : rank + 1, 0]
        return to_float(split.images[rows])[0] if len(rows) else None

    classes = data.classes[:COLUMNS]
    rows: list[ImageRow] = [
        ("" if rank else name, [example(split, label, rank) for label in range(len(classes))])
        for name, split in data.splits.items()
        for rank in range(DATA_ROWS)
    ]
    headings = [[shortened(name, LETTERS) for name in classes]]
    return image_grid(rows, "The splits; each column is one class", headings)


def _augmentations(experiment: Experiment, data: Dataset, resources: Resources) -> Figure:
    images, labels = _across_classes(data.train).to(resources.device)
    batch = Batch(to_float(images[:]), one_hot(labels, len(data.classes)).float())
    rows: list[ImageRow] = []
    for name, method in experiment.methods.items():
        if method.objectives and not method.transforms:
            continue
        always = {
            kind: {key: 1 if key == "p" else value for key, value in part.arguments.items()}
            for kind, part in method.transforms.items()
        }
        files = {**resources.files, **method.files}
        if "bank" in method.needs:
            files["bank"] = files[f"bank of {name}"]
        transforms = build_parts(always, replace(resources, files=files))
        cells = []
        # Ratios and boxes are drawn once a batch, so each column comes from a draw of its own.
        for column in range(len(images)):
            augmented = batch
            for kind, transform in transforms.items():
                augmented = transform(augmented, stream(0, kind, column))
            cells.append(augmented.images[column % len(augmented.images)])
        rows.append((name, cells))
    return image_grid(rows, "Each method's transforms at probability 1, without crop and flip")


def _decoder(stylizer: Transfer, images: Tensor, style_settings: StyleSettings) -> Figure:
    features = stylizer.restyle(stylizer.content_of(images), None)
    rows: list[ImageRow] = [
        ("content", [None, *images]),
        ("reconstruction", [None, *stylizer.decode(features, images.shape[2:])]),
    ]
    for style in images[:: max(1, len(images) // STYLE_ROWS)][:STYLE_ROWS]:
        rows.append(("in this style", [style, *stylizer(images, stylizer.style_of(style[None]))]))
    name = f"{style_settings.stylizer} {style_settings.depth} stylizer"
    return image_grid(rows, f"The {name} on test images")


def _student(student: Student, images: Tensor) -> Figure:
    pictures = map(list, side_by_side(student, images))
    rows: list[ImageRow] = list(
        zip(("content", "style", "exact", "distilled"), pictures, strict=True)
    )
    return image_grid(rows, "The distilled stylizer beside its teacher, on test images")
