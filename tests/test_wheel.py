"""A new user's way, outside the checkout: `make test-wheel` installs the wheel and runs these."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from support import NOTHING, ROOT, Page, edit, example_in, finished

from stylebench.data import digits

pytestmark = pytest.mark.wheel

ONE_SEED = ["snakemake", "--cores", "all", "--config", "seeds=[0]"]
SMALL = ["training={epochs: 1}", "style={weights: shipped}", "evaluate=[]", "only=baseline,mine"]
CLASSES = ["<img src=x onerror=alert(1)>", "=1+1", "50% $a_b$ & {c} | *d*", "猫 'q' $(touch x)"]


def run(folder, command, *words):
    """With the installed environment's commands, as if it were active."""
    scripts = Path(os.environ["WHEEL_ENVIRONMENT"], "bin")
    own = {"PATH": f"{scripts}:{os.defpath}", "PYTHONPATH": "", "MLFLOW_TRACKING_URI": ""}
    done = subprocess.run(
        [scripts / command, *words],
        cwd=folder,
        env=os.environ | own,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_pip_chose_a_current_mlflow_and_the_package_is_whole(tmp_path):
    script = "import mlflow, stylebench; print(mlflow.__version__); print(stylebench.WORKFLOW)"
    version, workflow = run(tmp_path, "python", "-c", script).splitlines()[-2:]
    assert tuple(map(int, version.split(".")[:2])) >= (3, 19)
    assert not Path(workflow).is_relative_to(ROOT)
    assert Path(workflow).with_name("workflow").joinpath("rules/hooks.smk").is_file()
    assert list(Path(workflow).parents[1].glob("style/*.safetensors"))
    assert run(tmp_path, "snakemake", "--executor", "stylebench", "--version")


def test_a_new_folder_runs_the_demo(tmp_path):
    run(tmp_path, "stylebench", "init", "new study")
    folder = tmp_path / "new study"
    command = [*ONE_SEED, "evaluate=[]"]
    assert "results/demo/report.html" in run(folder, *command)
    table = pd.read_csv(folder / "results/demo/tables/main.csv").query("split == 'test'")
    assert (len(table), set(table["seeds"])) == (11, {1})
    assert table["mean"].min() > 80
    assert NOTHING in run(folder, *command)


def test_own_images_and_an_own_method_reach_the_report_with_their_names_as_text(tmp_path):
    images, labels = digits.read(tmp_path).train.first_per_class(20)
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        if label < len(CLASSES):
            (folder := tmp_path / "my <b>digits" / CLASSES[label]).mkdir(
                exist_ok=True, parents=True
            )
            Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{index}.PNG")
    (folder / "<i>broken.jpg").write_text("damaged")
    run(tmp_path, "stylebench", "init", "study", "--data", "my <b>digits")
    folder, snakemake = tmp_path / "study", [*ONE_SEED, *SMALL]
    (folder / "mine.py").write_text(example_in("docs/how-to/extend.md", "python"))
    edit(folder / "config/study.yaml", "# mine:\n  #   mine.py", "mine:\n    mine.py")
    assert "<i>broken.jpg, since it is damaged" in run(folder, *snakemake)

    results = folder / "results/my-b-digits"
    page = Page(results / "report.html")
    for name in ("my <b>digits", "<i>broken.jpg", "mine.py"):
        assert name in page.text
    assert not {"b", "i"} & set(page.tags)
    assert "x" not in page.targets
    assert set(pd.read_csv(results / "classes.csv")["class"]) == {"'=1+1", *CLASSES} - {"=1+1"}

    before = finished(folder, "train")
    edit(folder / "mine.py", "1e-3", "1e-2")
    run(folder, *snakemake)
    (new,) = finished(folder, "train").keys() - before.keys()
    assert "-mine-" in new.name
