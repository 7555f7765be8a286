"""Line charts of a study's results. Their bands are 95% intervals over the seeds alone."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stylebench.report.stats import over_seeds
from stylebench.report.typesetting import shortened
from stylebench.spec.recipe import BASELINE

TOP1 = "top-1 accuracy (%)"
BANDS = "Bands show how seeds vary on these test images."


def learning_curves(curves: pd.DataFrame, scale: str) -> Figure:
    shown = curves[(curves["split"] != "train") | (curves["metric"] == "loss")]
    groups = list(shown.groupby("split", sort=False))
    figure, axes = panels(1, len(groups), f"Learning curves. {BANDS} {scale}")
    for ax, (split, rows) in zip(axes, groups, strict=True):
        _lines(ax, rows, "epoch", "method", method_colours(curves))
        ax.set(title=split, ylabel="loss on augmented batches" if split == "train" else TOP1)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return with_legend(figure, "method")


def fgsm_curves(metrics: pd.DataFrame, scale: str) -> Figure:
    """Each curve starts from the clean accuracy."""
    is_pgd = metrics["metric"].str.startswith("pgd")
    pgd, metrics = metrics[is_pgd].assign(levels=metrics["epsilon"] * 255), metrics[~is_pgd]
    clean = metrics[metrics["metric"] == "top1"].assign(epsilon=0.0)
    points = pd.concat([clean, metrics[metrics["epsilon"] > 0]])
    points["levels"] = points["epsilon"] * 255
    groups = list(points.groupby("split", sort=False))
    figure, axes = panels(
        1, len(groups), f"White-box FGSM{'; crosses are PGD' * bool(len(pgd))}. {BANDS} {scale}"
    )
    for ax, (split, rows) in zip(axes, groups, strict=True):
        _lines(ax, rows, "levels", "method", method_colours(metrics), marker="o", markersize=3)
        for row in over_seeds(pgd[pgd["split"] == split], ["method", "levels"]).to_dict("records"):
            ax.plot(row["levels"], row["mean"], "x", color=method_colours(metrics)[row["method"]])
            ax.set_ylim(bottom=min(ax.get_ylim()[0], row["mean"] - 1))
        ax.set(title=split, xlabel="ε (grey levels of 255)", ylabel=TOP1)
    return with_legend(figure, "method")


def fusion_sweep(sweep: pd.DataFrame, scale: str) -> Figure:
    """Whole-split accuracy for every β: the sweep's shape, not a way to choose β."""
    groups = [
        (f"{method}, {split}", rows)
        for split, of_split in sweep.groupby("split", sort=False)
        for method, rows in of_split.groupby("method", sort=False)
    ]
    if not groups:
        return panels(1, 1, f"Fusion inference has no finished run. {scale}")[0]
    columns = min(4, len(groups))
    title = f"Fusion inference, mean over seeds; β = 1 is the base test (dotted). {scale}"
    figure, axes = panels(math.ceil(len(groups) / columns), columns, title, size=(3.0, 2.3))
    for index, (ax, (name, rows)) in enumerate(zip(axes, groups, strict=False)):
        points = rows.astype({"rounds": str})
        sns.lineplot(
            points, x="beta", y="value", hue="rounds", palette="crest", errorbar=None, ax=ax
        )
        ax.legend().remove()
        ax.axhline(rows.loc[rows["beta"] == 1, "value"].mean(), color="0.4", linestyle=":")
        ax.set(title=name, xlabel="β", ylabel="" if index % columns else TOP1)
    for ax in axes[len(groups) :]:
        ax.remove()
    return with_legend(figure, "rounds m")


def accuracy_curves(curves: pd.DataFrame) -> Figure:
    top1 = curves[curves["metric"] == "top1"]
    figure, axes = panels(1, 2, "")
    for ax, split in zip(axes, ("train", "test"), strict=True):
        _lines(ax, top1[top1["split"] == split], "epoch", "method", method_colours(top1))
        ax.set(title="train, on augmented batches" if split == "train" else split, ylabel=TOP1)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return with_legend(figure, "")


def fusion_search(by_rounds: pd.DataFrame, sweep: pd.DataFrame) -> Figure:
    """`by_rounds` has a `method` for each line. The dotted line is the base test."""
    figure, (left, right) = panels(1, 2, "", size=(4.0, 4.2))
    _lines(left, by_rounds, "rounds", "method", method_colours(by_rounds), marker="o", markersize=4)
    left.set(xlabel="rounds m", ylabel=TOP1, title="β cross-fitted")
    left.xaxis.set_major_locator(MaxNLocator(integer=True))
    points = sweep.astype({"rounds": str})
    sns.lineplot(
        points, x="beta", y="value", hue="rounds", palette="crest", errorbar=None, ax=right
    )
    right.set(xlabel="β", ylabel="", title="every β, on the whole test set")
    right.legend(title="rounds m", fontsize=8, ncols=2)
    left.legend(fontsize=8)
    for ax in (left, right):
        ax.axhline(sweep.loc[sweep["beta"] == 1, "value"].mean(), color="0.4", linestyle=":")
        ax.autoscale()
    return figure


def distance_matrix(distances: pd.DataFrame) -> Figure:
    side = max(5.0, len(distances) * 0.12)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    ax = figure.subplots()
    distances = distances.rename(index=shortened, columns=shortened)
    sns.heatmap(distances, square=True, robust=True, xticklabels=True, yticklabels=True, ax=ax)
    ax.tick_params(labelsize=9 if len(distances) <= 20 else 6)
    ax.set_title("Style distance between classes (StyleMix Eq. 15, rescaled)")
    return figure


def panels(
    rows: int, columns: int, title: str, size: tuple[float, float] = (4.4, 3.8)
) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(size[0] * columns + 2, size[1] * rows + 0.4), layout="constrained")
    figure.suptitle(title, fontsize=9, wrap=True)
    with sns.axes_style("whitegrid"):
        return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def method_colours(frame: pd.DataFrame) -> dict[str, Any]:
    others = [method for method in frame["method"].unique() if method != BASELINE]
    palette = sns.color_palette("tab10" if len(others) <= 10 else "husl", len(others))
    return {BASELINE: "black", **dict(zip(others, palette, strict=True))}


def _lines(
    ax: Axes, rows: pd.DataFrame, x: str, hue: str, colours: dict[str, Any], **style: Any
) -> None:
    means = over_seeds(rows, [hue, x])
    sns.lineplot(means, x=x, y="mean", hue=hue, palette=colours, ax=ax, **style)
    ax.legend().remove()
    # With few seeds a band can be far wider than the data, so the means set the limits.
    ax.set_ylim(ax.get_ylim())
    for name, line in means.groupby(hue):
        low, high = line["mean"] - line["ci95"], line["mean"] + line["ci95"]
        ax.fill_between(line[x], low, high, color=colours[str(name)], alpha=0.06, linewidth=0)


def with_legend(figure: Figure, title: str) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, title=title, loc="outside right center", frameon=False)
    return figure
