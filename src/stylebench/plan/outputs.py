"""The files that a study leaves under `results/<study>/`, by the report that writes them."""

from pathlib import Path

from stylebench.plan.steps import RESULTS, Plan

REPORTS = ("metrics", "tables", "figures", "samples", "track")
MLFLOW_DATABASE = RESULTS / "_mlflow" / "mlflow.db"


def metrics(plan: Plan) -> list[Path]:
    return [plan.results / f"{name}.csv" for name in ("metrics", "curves", "sweep")]


def tables(plan: Plan) -> list[Path]:
    names = ("main", "top5", "fgsm", "fusion", "fusion-gain")
    files = [f"tables/{name}.{form}" for name in names for form in ("csv", "md", "tex")]
    return [plan.results / file for file in ("README.md", *files)]


def figures(plan: Plan) -> list[Path]:
    return [plan.results / "figures" / f"{name}.png" for name in ("curves", "fgsm", "fusion")]


def samples(plan: Plan) -> list[Path]:
    names = ("data", "augmentations", "decoder", "distances")
    return [plan.results / "figures" / f"{name}.png" for name in names]


def closing_words(plan: Plan, planned: float) -> str:
    """The main table and where the rest is; nothing if the table predates the time `planned`."""
    main = plan.results / "tables" / "main.md"
    if not main.is_file() or main.stat().st_mtime < planned:
        return ""
    return (
        f"\n{main.read_text(encoding='utf-8')}\n"
        f"Metrics, tables and figures: {plan.results}/\n"
        "To browse the runs in MLflow: make mlflow\n"
    )
