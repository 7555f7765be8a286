"""The examples of docs/how-to/extend.md, put into a copy of the project as the page says."""

from functools import partial

from support import TINY, copy_project, edit, example_in, python, snakemake

NAMES = """
from stylebench.plan.graph import plan_study
from stylebench.spec.load import load_study
print(*plan_study(load_study(["config/demo.yaml"])).steps)
"""


def test_an_evaluation_and_a_data_set_take_two_files_each_and_a_network_or_a_metric_one(tmp_path):
    package = copy_project(tmp_path) / "src/stylebench"
    before = set(python(tmp_path, "-c", NAMES).split())
    example = partial(example_in, "docs/how-to/extend.md", "python")
    for index, module in {3: "metrics/clean.py", 4: "spec/evaluations.py"}.items():
        with (package / module).open("a", encoding="utf-8") as file:
            file.write(example(index))
    edit(package / "sources/catalogue.py", "IMAGE_SETS = {\n", "IMAGE_SETS = {\n" + example(6))
    (tmp_path / "patchnet.py").write_text(example(1))
    for index, module in {5: "steps/noise", 7: "data/plain_digits"}.items():
        (package / f"{module}.py").write_text(example(index))
    added = set(python(tmp_path, "-c", NAMES).split()) ^ before
    assert {step.partition("/")[0] for step in added} == {"noise"}

    (tmp_path / "new.yaml").write_text(
        f"extends: {TINY}\nseeds: [0]\ndata: {{name: plain_digits}}\n"
        "model: {name: patchnet.py, width: null}\n"
    )
    output = snakemake(tmp_path, "--", "results/new/tables/noise.md", study="new.yaml")
    assert "evaluate_noise: plain_digits-patchnet_py-baseline-seed0" in output
    assert "| baseline |" in (tmp_path / "results/new/tables/noise.md").read_text()
    metrics = (tmp_path / "results/new/metrics.csv").read_text()
    assert ",test,noise_top1," in metrics
    assert ",test,overconfident," in metrics
