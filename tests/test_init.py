"""`stylebench init` and `stylebench train`. test_wheel.py runs whole studies in such folders."""

from pathlib import Path

import pytest
from support import CONFIG, TINY, noise_image, planned, stylebench, write_classes

from stylebench.cli.main import main
from stylebench.spec.load import load_study

pytestmark = pytest.mark.usefixtures("here")


def test_without_data_the_study_is_the_demo_and_slurm_runs_it_too():
    main(["init", "a b"])
    written, demo = (load_study([file]) for file in ("a b/config/study.yaml", CONFIG / "demo.yaml"))
    assert written.model_copy(update={"origin": demo.origin}) == demo
    assert "configfile" not in Path("a b/slurm/config.yaml").read_text()
    assert len(load_study(["a b/config/paper.yaml"]).tables) == 14


def test_it_overwrites_nothing_and_stays_out_of_the_images():
    write_classes(Path("images"), {"a": 2, "b": 2})
    Path("Snakefile").write_text("mine")
    with pytest.raises(SystemExit, match="already holds Snakefile"):
        main(["init", "."])
    with pytest.raises(SystemExit, match="lies within"):
        main(["init", "images/study", "--data", "images"])
    assert sorted(map(str, Path().iterdir())) == ["Snakefile", "images"]
    assert Path("Snakefile").read_text() == "mine"


@pytest.mark.parametrize("name", ["2024", 'a "b": #c $d \\e', "写真", "=+"])
def test_a_study_of_a_few_images_is_valid_whatever_their_folder_is_called(name, monkeypatch):
    write_classes(Path(name), {"a": 3, "b": 2, "c": 2})
    main(["init", "study", "--data", name])
    folder = Path(name).resolve()
    monkeypatch.chdir("study")
    data = planned("config/study.yaml").study.main.data
    assert (data.folder, data.size, data.extent.classes) == (folder, 64, 3)


@pytest.mark.parametrize(
    ("side", "gpus", "size", "network", "depth"),
    [
        (28, "0", 64, "resnet50", "relu2_1"),
        (300, "", 96, "resnet18", "relu4_1"),
        (150, "0", 128, "resnet50", "relu4_1"),
        (300, "0", 224, "resnet50", "relu4_1"),
    ],
)
def test_the_study_suits_the_images_and_the_machine(side, gpus, size, network, depth, monkeypatch):
    for file in write_classes(Path("images"), {"a": 3, "b": 3}):
        noise_image().resize((side, side + 9)).save(file)
    monkeypatch.setattr("stylebench.cli.init.visible_gpus", lambda: list(gpus))
    main(["init", "study", "--data", "images"])
    plan = planned("study/config/study.yaml")
    made, kinds = plan.study.main, {step.kind for step in plan.steps.values()}
    assert (made.data.size, made.style.depth) == (size, depth)
    assert made.model.name == f"timm/{network}.a1_in1k"
    assert "pretrained" in kinds
    assert ("decoder" in kinds) == (depth == "relu2_1")


def test_one_run_trains_without_snakemake_or_mlflow(here):
    for name in ("snakemake", "mlflow"):  # these hide the installed ones
        Path(f"{name}.py").write_text("raise ImportError")
    output = stylebench(here, "train", TINY, "baseline", "--seed", "1")
    assert "test top1: " in output
    (folder,) = here.glob("results/_store/train/*")
    assert "baseline-seed1" in folder.name
    with pytest.raises(SystemExit, match="`mixup` is not one of 'baseline', 'NA'"):
        main(["train", str(TINY), "mixup"])
