"""The standard charts, from tidy data frames. Bands are 95% intervals over the seeds alone."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stylebench.report.figures.layout import shortened
from stylebench.report.stats import over_seeds
from stylebench.spec.recipe import BASELINE

TOP1 = "top-1 accuracy (%)"
BANDS = "Bands show how seeds vary on these test images."
MAX_CLASSES = 100


def learning_curves(curves: pd.DataFrame, scale: str) -> Figure:
    shown = curves[(curves["split"] != "train") | (curves["metric"] == "loss")]
    groups = list(shown.groupby("split", sort=False))
    figure, axes = panels(1, len(groups), f"Learning curves. {BANDS} {scale}")
    for ax, (split, rows) in zip(axes, groups, strict=True):
        plot_methods(ax, rows, "epoch", method_colours(curves))
        ax.set(title=split, ylabel="loss on augmented batches" if split == "train" else TOP1)
    return with_legend(figure, "method")


def fgsm_curves(metrics: pd.DataFrame, scale: str) -> Figure:
    """Return accuracy against the attack's ε, starting from the clean accuracy at ε = 0."""
    is_pgd = metrics["metric"].str.startswith("pgd")
    pgd, metrics = metrics[is_pgd].assign(levels=metrics["epsilon"] * 255), metrics[~is_pgd]
    clean = metrics[metrics["metric"] == "top1"].assign(epsilon=0.0)
    points = pd.concat([clean, metrics[metrics["epsilon"] > 0]])
    points["levels"] = points["epsilon"] * 255
    groups = list(points.groupby("split", sort=False))
    attacks = "FGSM" + ("; crosses are PGD" if len(pgd) else "")
    if len(pgd) and len(points) == len(clean):
        attacks = "PGD, as crosses"
    figure, axes = panels(1, len(groups), f"White-box {attacks}. {BANDS} {scale}")
    for ax, (split, rows) in zip(axes, groups, strict=True):
        plot_methods(ax, rows, "levels", method_colours(metrics), marker="o", markersize=3)
        for row in over_seeds(pgd[pgd["split"] == split], ["method", "levels"]).to_dict("records"):
            ax.plot(row["levels"], row["mean"], "x", color=method_colours(metrics)[row["method"]])
            ax.set_ylim(bottom=min(ax.get_ylim()[0], row["mean"] - 1))
        ax.set(title=split, xlabel="ε (grey levels of 255)", ylabel=TOP1)
    return with_legend(figure, "method")


def fusion_sweep(sweep: pd.DataFrame, scale: str) -> Figure:
    """Return whole-split accuracy against β: the sweep's shape, not a way to choose β."""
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
        plot_sweep(ax, rows)
        ax.legend().remove()
        plot_base_test(ax, rows)
        ax.set(title=name, xlabel="β", ylabel="" if index % columns else TOP1)
    for ax in axes[len(groups) :]:
        ax.remove()
    return with_legend(figure, "rounds m")


def classes_chart(gains: pd.DataFrame, scale: str) -> Figure:
    title = f"Points of top-1 accuracy above {BASELINE} in each class, mean over seeds. {scale}"
    if gains.empty:
        return panels(1, 1, title)[0]
    moved = gains["mean"].abs().groupby(gains["class"], sort=False).mean()
    names = moved.index[moved.index.isin(moved.nlargest(MAX_CLASSES).index)]
    if len(names) < len(moved):
        title = f"The {len(names)} classes that change most. {title}"
    splits, methods = list(gains.groupby("split", sort=False)), gains["method"].unique()
    size = (min(14, max(6, 0.5 * len(names))), 1.7 + 0.24 * len(methods))
    figure, axes = panels(len(splits), 1, title, size)
    for ax, (split, rows) in zip(axes, splits, strict=True):
        grid = rows.pivot(index="method", columns="class", values="mean")
        grid = grid.reindex(index=methods, columns=names).rename(columns=shortened)
        reach, is_small = max(rows["mean"].abs().max(), 1), len(names) <= 20
        ticks = {"xticklabels": True, "yticklabels": True}
        numbers = {"annot": is_small, "fmt": "+z.0f", "annot_kws": {"size": 8}}
        sns.heatmap(grid, vmin=-reach, vmax=reach, cmap="RdBu", ax=ax, **ticks, **numbers)
        ax.set(title=split, xlabel="", ylabel="")
        ax.grid(False)
        ax.tick_params("x", labelsize=9 if is_small else 7)
        ax.tick_params("y", rotation=0)
    return figure


def cost_chart(costs: pd.DataFrame, scale: str) -> Figure:
    splits, colours = list(costs.groupby("split", sort=False)), method_colours(costs)
    title = f"Accuracy, with its 95% interval, against a run's training time. {scale}"
    figure, axes = panels(1, len(splits), title)
    for ax, (split, rows) in zip(axes, splits, strict=True):
        for row in rows.to_dict("records"):
            point, method = (row["train_seconds"], row["mean"]), row["method"]
            ax.errorbar(*point, row["ci95"], fmt="o", color=colours[method], label=method, lw=1)
        ax.set(title=split, xlabel="seconds, without shared steps", ylabel=TOP1)
        ax.set_xlim(0, 1.05 * rows["train_seconds"].max())
        ax.set_ylim(max(ax.get_ylim()[0], -2), min(ax.get_ylim()[1], 102))
    return with_legend(figure, "method")


def grid_chart(trials: pd.DataFrame, measure: str, scale: str) -> Figure:
    """Return each trial's score on the validation images, with a panel for each method."""
    title = f"Each grid on the validation images; the filled point was chosen. {scale}"
    if trials.empty:
        return panels(1, 1, title)[0]
    groups, colours = list(trials.groupby("method", sort=False)), method_colours(trials)
    columns = min(3, len(groups))
    size = (4.4, 1.6 + 0.22 * max(len(rows) for _, rows in groups))
    figure, axes = panels(math.ceil(len(groups) / columns), columns, title, size)
    for ax, (method, rows) in zip(axes, groups, strict=False):
        colour = colours[str(method)]
        fills = [colour if chosen else "white" for chosen in rows["chosen"]]
        ax.scatter(rows["validation"], rows["settings"], c=fills, edgecolors=colour, zorder=3)
        ax.set(title=method, xlabel=f"validation {measure} (%)", ylim=(len(rows) - 0.5, -0.5))
        ax.sharex(axes[0])
    axes[0].set_xlim(trials["validation"].min() - 1, trials["validation"].max() + 1)
    for ax in axes[len(groups) :]:
        ax.remove()
    return figure


def distance_matrix(distances: pd.DataFrame) -> Figure:
    side = max(5.0, len(distances) * 0.12)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    ax = figure.subplots()
    distances = distances.rename(index=shortened, columns=shortened)
    sns.heatmap(distances, square=True, robust=True, xticklabels=True, yticklabels=True, ax=ax)
    ax.tick_params(labelsize=9 if len(distances) <= 20 else 6)
    figure.suptitle("Style distance between classes (StyleMix Eq. 15, rescaled)")
    return figure


def panels(
    rows: int, columns: int, title: str, size: tuple[float, float] = (4.4, 3.8)
) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(size[0] * columns + 2, size[1] * rows + 0.4), layout="constrained")
    figure.suptitle(title, fontsize=9, wrap=True)
    with sns.axes_style("whitegrid"):
        return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def with_legend(figure: Figure, title: str) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, title=title, loc="outside right center", frameon=False)
    return figure


def method_colours(frame: pd.DataFrame) -> dict[str, Any]:
    others = [method for method in frame["method"].unique() if method != BASELINE]
    palette = sns.color_palette("tab10" if len(others) <= 10 else "husl", len(others))
    return {BASELINE: "black", **dict(zip(others, palette, strict=True))}


def plot_methods(
    ax: Axes, rows: pd.DataFrame, x: str, colours: dict[str, Any], **style: Any
) -> None:
    """Draw each method's mean `value` against `x`, with a band for its seeds."""
    means = over_seeds(rows, ["method", x])
    sns.lineplot(means, x=x, y="mean", hue="method", palette=colours, ax=ax, **style)
    ax.legend().remove()
    # With few seeds a band can be far wider than the data, so the means set the limits.
    ax.set_ylim(ax.get_ylim())
    for name, line in means.groupby("method"):
        low, high = line["mean"] - line["ci95"], line["mean"] + line["ci95"]
        ax.fill_between(line[x], low, high, color=colours[str(name)], alpha=0.06, linewidth=0)
    if x in ("epoch", "rounds"):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_sweep(ax: Axes, sweep: pd.DataFrame) -> None:
    """Draw accuracy against β, with a line for each number of fusion rounds."""
    points = sweep.astype({"rounds": str})
    sns.lineplot(points, x="beta", y="value", hue="rounds", palette="crest", errorbar=None, ax=ax)


def plot_base_test(ax: Axes, sweep: pd.DataFrame) -> None:
    """Draw the accuracy without fusion, which is that at β = 1, as a dotted line."""
    ax.axhline(sweep.loc[sweep["beta"] == 1, "value"].mean(), color="0.4", linestyle=":")
