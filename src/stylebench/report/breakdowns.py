"""Accuracy by class, and against what the training cost: as tables and as charts."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from stylebench.report.charts import TOP1, method_colours, panels, with_legend
from stylebench.report.tables import INTERVALS, Sheet, estimate_text
from stylebench.report.typesetting import shortened
from stylebench.spec.recipe import BASELINE

MOST_CLASSES_DRAWN = 100


def class_gains(classes: pd.DataFrame) -> pd.DataFrame:
    """From their summary, each method's points above the baseline in each class."""
    gains = classes.dropna(subset="diff")[
        ["split", "method", "class", "diff", "diff_ci95", "seeds"]
    ]
    return gains.rename(columns={"diff": "mean", "diff_ci95": "ci95"}).round({"mean": 9})


def classes_sheet(classes: pd.DataFrame) -> Sheet:
    def extreme(rows: pd.DataFrame) -> str:
        return "".join(
            f"{row['class']}: {estimate_text(row['mean'], row['ci95'], '+z.1f')}"
            for row in rows.head(1).to_dict("records")
        )

    gains, lines = class_gains(classes), []
    for split in gains["split"].unique():
        for method, rows in gains[gains["split"] == split].groupby("method", sort=False):
            up = rows[rows["mean"] > 0].sort_values("mean", ascending=False, kind="stable")
            down = rows[rows["mean"] < 0].sort_values("mean", kind="stable")
            lines.append([split, method, len(up), len(down), extreme(up), extreme(down)])
    columns = ["split", "method", "classes up", "classes down", "largest gain", "largest loss"]
    return Sheet(
        f"Classes whose top-1 accuracy is above and below that of {BASELINE}, in points.",
        f"{INTERVALS} Differences are paired by seed. The largest of many is partly luck.",
        gains,
        pd.DataFrame(lines, columns=columns).astype(str),
        labels=2,
    )


def classes_chart(classes: pd.DataFrame, scale: str) -> Figure:
    gains = class_gains(classes)
    title = f"Points of top-1 accuracy above {BASELINE} in each class, mean over seeds. {scale}"
    if gains.empty:
        return panels(1, 1, title)[0]
    moved = gains["mean"].abs().groupby(gains["class"], sort=False).mean()
    names = moved.index[moved.index.isin(moved.nlargest(MOST_CLASSES_DRAWN).index)]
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


def _costs(summary: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    seconds = costs.groupby("method", sort=False)[["train_seconds", "shared_seconds"]].mean()
    return summary[summary["metric"] == "top1"].merge(seconds, on="method")


def cost_sheet(summary: pd.DataFrame, costs: pd.DataFrame) -> Sheet:
    numbers = _costs(summary, costs)
    plain = numbers.loc[numbers["method"] == BASELINE, "train_seconds"].mean()
    lines: dict[str, dict[str, str]] = {}

    def times(row: Mapping[Hashable, Any]) -> dict[str, str]:
        ratio = estimate_text(row["train_seconds"] / plain, float("nan"), ".2f")
        shared = f"{row['shared_seconds']:,.0f}"
        return {
            "training, s": f"{row['train_seconds']:,.1f}",
            f"over {BASELINE}": ratio,
            "shared, s": shared,
        }

    for row in numbers.to_dict("records"):
        line = lines.setdefault(row["method"], {"method": row["method"], **times(row)})
        line[row["split"]] = estimate_text(row["mean"], row["ci95"])
    return Sheet(
        "Training time, and the top-1 accuracy (%) that it buys.",
        f'{INTERVALS} Times are wall times on the hardware that ran the jobs. "Shared" is what a '
        "method needs first, such as the decoder, and is paid once for all runs.",
        numbers,
        pd.DataFrame(list(lines.values())).fillna(""),
        labels=1,
        measures={split: (split, "top1") for split in numbers["split"]},
    )


def cost_chart(summary: pd.DataFrame, costs: pd.DataFrame, scale: str) -> Figure:
    numbers = _costs(summary, costs)
    splits, colours = list(numbers.groupby("split", sort=False)), method_colours(numbers)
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
