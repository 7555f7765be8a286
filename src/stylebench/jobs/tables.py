"""Writes the study's tables, and a README that says how they were made."""

import pandas as pd

from stylebench.jobs.results import read_tidy, scale_of
from stylebench.plan import outputs
from stylebench.plan.record import Record
from stylebench.plan.steps import Plan
from stylebench.report.catalogue import declare_tables
from stylebench.report.summary import summarise


def run(plan: Plan) -> None:
    summary, scale = summarise(read_tidy(plan, "metrics")), scale_of(plan)
    tables = declare_tables(plan.study)
    for name, table in tables.items():
        table.write(summary, scale, plan.results / "tables" / name)
    figures = [*outputs.samples(plan), *outputs.figures(plan)]
    sections = [
        f"# {plan.study.name}",
        tables["main"].markdown(summary, scale).strip(),
        "Tables: " + ", ".join(f"[{name}](tables/{name}.md)" for name in tables) + ".",
        "Figures: " + ", ".join(f"[{path.stem}](figures/{path.name})" for path in figures) + ".",
        "## Decoder",
        _decoder_quality(plan),
        "## Cost",
        _cost(plan),
    ]
    (plan.results / "README.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def _decoder_quality(plan: Plan) -> str:
    return (
        "On training images that it never saw, the decoder reconstructs at {reconstruction_db:.1f} "
        "dB, where the best constant picture scores {constant_db:.1f} dB. Of its transfers, "
        "{content_kept:.0%} are nearest to their own content image, and their style loss is "
        "{style_loss_ratio:.2f} of what it was before."
    ).format(**Record.load(plan.shared["decoder"]).findings)


def _cost(plan: Plan) -> str:
    records = {step: Record.load(step) for step in plan.steps}
    labels = {run.train: f"train {run.method}" for run in plan.runs}
    jobs = pd.DataFrame(
        {"step": labels.get(step, record.step.kind), "seconds": record.seconds}
        for step, record in records.items()
    )
    costs = jobs.groupby("step", sort=False)["seconds"].agg(["count", "mean"])
    grid = costs.set_axis(["jobs", "seconds each"], axis=1).to_markdown(floatfmt=".0f")
    libraries = {f"{n} {v}" for record in records.values() for n, v in record.libraries.items()}
    threads = {str(record.threads) for record in records.values()}
    return (
        f"{grid}\n\nWall time within each job, {jobs['seconds'].sum() / 60:.0f} minutes in all. "
        f"Threads a job: {', '.join(sorted(threads))}. Libraries: {', '.join(sorted(libraries))}."
    )
