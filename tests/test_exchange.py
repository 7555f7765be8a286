"""Trained networks and predictions leave the suite, and others' checkpoints enter it."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from support import assert_same_weights, example_in, make_steps, planned, write_classes
from torch.testing import assert_close
from torchvision.transforms.functional import to_tensor

from stylebench.cli.main import main
from stylebench.core import storage
from stylebench.errors import StylebenchError
from stylebench.models.exchange import from_checkpoint
from stylebench.nn import load_classifier, load_predictions
from stylebench.report.exports import write_metrics
from stylebench.report.run_result import read_result
from stylebench.spec.training import ModelSettings
from stylebench.store.layout import folder_of, result_of

pytestmark = pytest.mark.usefixtures("here")

NETWORK = "timm/test_resnet"


def trained(model=(("name", NETWORK),), **more):
    write_classes(Path("pets"), {"cat": 12, "dog": 12, "=eel": 12})
    given = {"seeds": [5], "data": {"folder": "pets", "size": 32, "fit": "stretch"}}
    given |= {"model": dict(model), "training": {"epochs": 2, "batch_size": 8}}
    given |= {"methods": {"baseline": {}}, "evaluate": ["fgsm"]}
    Path("pets.yaml").write_text(json.dumps(given | more))
    plan = planned(Path("pets.yaml"))
    plan.save(plan.last_started)
    make_steps(plan)
    return plan


def test_each_row_is_what_the_loaded_network_makes_of_that_file():
    plan = trained()
    model, rows = (load("results/pets", "baseline") for load in (load_classifier, load_predictions))
    assert (model.classes, model.size, model.training) == (["=eel", "cat", "dog"], 32, False)
    assert rows["label"].tolist() == [Path(path).parent.name for path in rows["path"]]
    images = [Image.open(Path("pets", p)).resize((32, 32), Image.BILINEAR) for p in rows["path"]]
    chances = model(torch.stack(list(map(to_tensor, images)))).softmax(1)
    assert rows["confidence"].tolist() == pytest.approx(chances.amax(1).tolist(), abs=2e-3)
    top1 = read_result(plan, plan.runs[0]).rows("clean").metrics[0]["value"]
    assert 100 * (rows["label"] == rows["predicted"]).mean() == pytest.approx(top1)


@pytest.mark.parametrize("name", [NETWORK, "resnet50"])
def test_timm_loads_an_export_and_gives_the_same_logits(name):
    trained({"name": name}, evaluate=[], training={"epochs": 1, "learning_rate": 1e-3})
    main(["export", "results/pets", "baseline", "out"])
    theirs = timm.create_model("local-dir:out", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    image = Image.open("pets/cat/0.png")
    ours = load_classifier("results/pets", "baseline")
    expected = ours(to_tensor(image.resize((32, 32), Image.BILINEAR))[None])
    assert_close(theirs(transform(image)[None]), expected, atol=1e-4, rtol=1e-3)
    assert theirs.pretrained_cfg["label_names"] == ours.classes
    with pytest.raises(SystemExit, match="not a new or empty folder"):
        main(["export", "results/pets", "baseline", "out"])


def test_an_export_is_evaluated_to_its_runs_own_numbers():
    table = {"title": "T", "method": "baseline", "columns": {"c": {}}}
    table["rows"] = {"r": {"experiment": "b"}}
    plan = trained(experiments={"a": {}, "b": {}}, tables={"t": table})
    main(["export", "results/pets", "baseline", "out", "--experiment", "a"])
    main(["evaluate", "out", "pets.yaml", "--experiment", "a", "--output", "out.csv"])
    own = {row["metric"]: row["value"] for row in read_result(plan, plan.runs[0]).accuracies()}
    assert "fgsm_top1_eps4" in own
    assert pd.read_csv("out.csv").set_index("metric")["value"].to_dict() == pytest.approx(own)


def test_weights_of_another_network_give_one_message(capfd):
    trained({"width": 4}, evaluate=[])
    torch.save({"layer": torch.zeros(1)}, "other.pth")
    with pytest.raises(SystemExit, match="does not have the layers"):
        main(["evaluate", NETWORK, "pets.yaml", "--weights", "other.pth"])
    assert "Traceback" not in capfd.readouterr().err


def test_what_is_not_there_is_named():
    trained({"width": 4}, evaluate=[])
    for arguments, message in [
        (("results/pets", "mixup"), "`mixup` is not one of 'baseline'"),
        (("results/pets", "baseline", 0), "seed `0` is not one of 5"),
        (("results/other", "baseline"), "holds no study's results"),
    ]:
        with pytest.raises(StylebenchError, match=message):
            load_classifier(*arguments)
    with pytest.raises(SystemExit, match="timm has no network like this convnet"):
        main(["export", "results/pets", "baseline", "out"])
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("count", "classes", "outputs", "rows"),
    [
        (3, ["a", "b", "c"], None, [0, 1, 2]),
        (3, ["a", "c"], ["c", "b", "a"], [2, 0]),
        (1000, ["n01443537", "n02123045"], None, [1, 281]),  # goldfish and tabby
    ],
)
def test_a_trainings_checkpoint_gives_the_logits_of_the_datas_classes(
    count, classes, outputs, rows
):
    theirs, images = timm.create_model("test_resnet", num_classes=count), torch.rand(2, 3, 32, 32)
    wrapped = {f"module.{name}": weight for name, weight in theirs.state_dict().items()}
    torch.save({"epoch": 3, "model_state_dict" if outputs else "state_dict": wrapped}, "last.pth")
    ours = from_checkpoint(ModelSettings(name=NETWORK), Path("last.pth"), classes, outputs)
    assert_close(ours(images), theirs.eval()(2 * images - 1)[:, rows])


def test_a_checkpoint_of_a_network_of_ones_own():
    Path("net.py").write_text(example_in("docs/how-to/extend.md", "python", 1))
    Path("flat.py").write_text(
        "from torch import nn\n"
        "def network(classes): return nn.Sequential(nn.Flatten(), nn.Linear(3072, classes))"
    )
    images = torch.rand(2, 3, 32, 32)
    for file in ("net.py", "flat.py"):
        exec(Path(file).read_text(), names := {})
        torch.save((theirs := names["network"](3).eval()).state_dict(), "own.pth")
        settings = ModelSettings(name=file, mean=[0] * 3, std=[1] * 3)
        assert_close(from_checkpoint(settings, Path("own.pth"))(images), theirs(images))


@pytest.mark.parametrize(
    ("name", "classes", "outputs", "message"),
    [
        ("timm/test_convnext", "abc", None, "does not have the layers"),
        (NETWORK, "ab", None, "has 3 classes, and the data 2"),
        (NETWORK, "ab", "aab", "each of the 3 classes once"),
        (NETWORK, "az", "abc", "does not know the data's class z"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(name, classes, outputs, message):
    torch.save(timm.create_model("test_resnet", num_classes=3).state_dict(), "three.pth")
    with pytest.raises(StylebenchError, match=message):
        from_checkpoint(ModelSettings(name=name), Path("three.pth"), list(classes), outputs)


def test_no_code_in_a_checkpoint_is_run():
    class Touching:
        def __reduce__(self):
            return open, ("touched", "w")

    torch.save({"state_dict": Touching()}, "odd.pth")
    with pytest.raises(StylebenchError, match="holds more than weights"):
        from_checkpoint(ModelSettings(name=NETWORK), Path("odd.pth"))
    assert not Path("touched").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("timm/resnet18", "Name a STUDY.yaml"),
        ("last.pth --cue-conflict .", "A checkpoint goes after --weights"),
        ("timm/resnet18 --cue-conflict .", "Give --weights, or a tag"),
        ("timm/resnet18 --cue-conflict . --weights no.pth", "there is no file no.pth"),
        ("net.py --cue-conflict .", "Give the --mean and --std"),
        ("timm/resnet18 --cue-conflict . -o study.yaml", "should end in .csv"),
    ],
)
def test_a_command_that_lacks_something_says_what(words, message):
    with pytest.raises(SystemExit, match=re.escape(message)):
        main(["evaluate", *words.split()])


@pytest.mark.parametrize("prefix", ["model.", "net._orig_mod.", "model.module."])
def test_a_prefix_on_every_name_is_dropped_and_other_tensors_are_refused(prefix):
    theirs, images = timm.create_model("test_resnet", num_classes=3), torch.rand(2, 3, 32, 32)
    weights = {prefix + name: weight for name, weight in theirs.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": weights}, "last.ckpt")
    ours = from_checkpoint(ModelSettings(name=NETWORK), Path("last.ckpt"))
    assert_close(ours(images), theirs.eval()(2 * images - 1))
    torch.save({"state_dict": weights | {"normalise.mean": torch.zeros(3)}}, "last.ckpt")
    with pytest.raises(StylebenchError, match=rf"normalise\.mean besides .* prefix `{prefix}`"):
        from_checkpoint(ModelSettings(name=NETWORK), Path("last.ckpt"))


def test_a_later_try_with_other_settings_does_not_replace_the_reported_run():
    reported = trained({"width": 4}, evaluate=[], methods={"baseline": {}, "mixup": {"mixup": {}}})
    shutil.rmtree(folder_of(reported.runs[1].train))
    reported.results.mkdir(exist_ok=True)
    write_metrics(reported)
    make_steps(tried := planned(Path("pets.yaml"), training={"epochs": 1}))
    tried.save(tried.snapshot), tried.note_start()
    for method, run in {"baseline": reported.runs[0], "mixup": tried.runs[1]}.items():
        expected = storage.load(result_of(run.train), "classifier").tensors
        assert_same_weights(load_classifier("results/pets", method).state_dict(), expected)
