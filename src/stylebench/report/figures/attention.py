"""Grad-CAM (Selvaraju et al., ICCV 2017), through Captum."""

import torch
from captum.attr import LayerGradCam
from matplotlib import colormaps
from matplotlib.figure import Figure
from torch import Tensor

from stylebench.core.pixels import resample
from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier, load_classifier
from stylebench.report.figures.context import CELL_INCHES, FigureContext
from stylebench.report.figures.grid import ImageRow, image_grid
from stylebench.store.layout import result_of

EXAMPLES = 6


def heat_maps(model: Classifier, images: Tensor, labels: list[int]) -> Tensor:
    """Return (N, H, W) maps of where the last stage finds the true class, each with peak 1."""
    cam = LayerGradCam(model, model.stages)
    coarse = cam.attribute(images.clone().requires_grad_(), labels, relu_attributions=True)
    maps = resample(coarse.detach(), images.shape[2:])[:, 0]
    return maps / maps.amax((1, 2), keepdim=True).clamp(min=1e-12)


def grad_cam(context: FigureContext) -> Figure:
    """Return a row of heat maps for each of the figure's `runs`, from its first seed."""
    labels = context.spread_classes(EXAMPLES)
    images = context.examples(labels)
    rows: list[ImageRow] = [("input", list(images))]
    for name, measure in context.runs.items():
        model = load_classifier(result_of(context.plan.runs_of(measure)[0].train), images.device)
        if not model.channels:
            raise StylebenchError(f"grad_cam needs stages, which the network of `{name}` lacks.")
        colours = colormaps["turbo"](heat_maps(model, images, labels).numpy())[..., :3]
        rows.append(
            (name, list(images.lerp(torch.tensor(colours).float().permute(0, 3, 1, 2), 0.5)))
        )
    headings = [[context.data.classes[label] for label in labels]]
    return image_grid(rows, headings=headings, cell_inches=CELL_INCHES)
