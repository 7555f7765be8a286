"""The files that a study leaves under `results/<study>/`, by the report that writes them."""

from pathlib import Path

from stylebench.plan.steps import Plan
from stylebench.spec.study import STANDARD_CHARTS, STANDARD_TABLES

REPORTS = ("metrics", "tables", "charts", "samples", "table", "figure", "cells", "readme", "track")
TABLE_FORMS = ("csv", "md", "tex")


def metrics(plan: Plan) -> list[Path]:
    return [plan.results / f"{name}.csv" for name in ("metrics", "curves", "sweep")]


def table(plan: Plan, name: str) -> list[Path]:
    return [plan.results / "tables" / f"{name}.{form}" for form in TABLE_FORMS]


def figure(plan: Plan, name: str) -> Path:
    return plan.results / "figures" / f"{name}.png"


def standard_tables(plan: Plan) -> list[Path]:
    return [path for name in STANDARD_TABLES for path in table(plan, name)]


def charts(plan: Plan) -> list[Path]:
    return [figure(plan, name) for name in STANDARD_CHARTS]


def samples(plan: Plan) -> list[Path]:
    return [figure(plan, name) for name in plan.study.samples]


def cells(plan: Plan) -> list[Path]:
    return [plan.results / "cells.csv", plan.results / "claims.csv"]


def readme(plan: Plan) -> Path:
    return plan.results / "README.md"


def closing_words(plan: Plan, planned: float) -> str:
    """The main table, unless it predates the time `planned`, and where the rest is."""
    main = plan.results / "tables" / "main.md"
    is_fresh = main.is_file() and main.stat().st_mtime >= planned
    lines = [main.read_text(encoding="utf-8")] if is_fresh else []
    lines += [f"Not run: {name}, since {why}" for name, why in plan.missing.items()]
    lines += [f"Metrics, tables and figures: {plan.results}/"]
    return "\n" + "\n".join([*lines, "To browse the runs in MLflow: make mlflow"])
