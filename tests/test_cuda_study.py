"""Every kind of step, with every method, as jobs on a GPU. It downloads VGG and a ResNet."""

from pathlib import Path

import pytest
import timm
import torch
from PIL import Image
from support import (
    ROOT,
    assert_same_weights,
    make_steps,
    planned,
    write_classes,
    write_imagenet,
)

from stylebench import nn
from stylebench.bench.setups import random_stylizer
from stylebench.core import storage
from stylebench.errors import Interrupted
from stylebench.evaluate import shape_bias
from stylebench.plan.checkpoint import plan_checkpoint
from stylebench.runner.execute import execute_step
from stylebench.spec.parts import BUILT_IN
from stylebench.spec.training import ModelSettings
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("here", "repeatable")]

STUDY = """
seeds: [0]
model: {width: 4}
training: {epochs: 2, batch_size: 8}
style:
  encoder: {architecture: vgg16, calibration_images: 16}
  depth: relu1_1
  decoder: {steps: 120, batch_size: 2, learning_rate: 1e-2}
  bank: {size: 10}
  student: {steps: 8, batch_size: 4, width: 8, least_db: 0}
fgsm: {epsilons: [8/255]}
pgd: {epsilons: [8/255], steps: 2}
fusion: {rounds: [1]}
unseen_styles: 2
experiments:
  evaluated:
    data: &digits {name: digits, train_per_class: 3, test_per_class: 1}
    corruptions: {images: 1}
    methods:
      styles:
        stda: {p: 0.6, styles: same_class}
        stylemix: {p: 1}
        stylecutmix: {p: 1, standardised: true}
        stylecutmix_auto: {p: 1}
  methods:
    data: *digits
    evaluate: []
    training: {optimiser: adamw, weight_averaging: 0.9, label_smoothing: 0.1, least_area: 0.5}
    methods:
      baseline: {}
      pixels:
        {cutout: {}, mixup: {}, cutmix: {}, randaugment: {}, trivialaugment: {}, randconv: {p: 1}}
      offline: {stda: {offline: true, keep_originals: true, bank: {size: 10, choice: max_loss}}}
      tuned: {manifold_mixup: {alpha: [1, 2]}}
      augmix: {augmix: {}}
      dsu: {dsu: {}}
      efdmix: {efdmix: {}}
      gridmix: {gridmix: {}}
      mixstyle: {mixstyle: {}}
      moex: {moex: {}}
      puzzlemix: {puzzlemix: {clean_weight: 1}}
  distilled:
    data: *digits
    evaluate: [fusion]
    style: {stylizer: distilled}
    methods:
      styles: {stda: {}, stylemix: {p: 1}}
tables:
  controls:
    title: The evaluations that only a table asks for.
    experiment: evaluated
    columns: {tta: {metric: tta_top1_m1}, time: {metric: fusion_seconds}}
    rows: {styles: {method: styles}}
"""
OTHER_INPUTS = """
seeds: [0]
style: {size: 16, bank: {size: 2}}
folders: {cue_conflict: conflicts}
experiments:
  own:
    data: {folder: images, size: 32}
    evaluate: []
    style: {weights: shipped}
    model: {name: timm/resnet18.a1_in1k}
    training: {epochs: 1, batch_size: 2}
    methods: {stda: {stda: {}}}
  imagenet:
    data: {name: imagenet}
    evaluate: [shape_bias]
    model: {width: 4}
    training: {epochs: 1, phases: {a: {until: 1, crop: 32, batch_size: 3}}}
    methods: {baseline: {}}
  published:
    data: {name: digits, train_per_class: 1, test_per_class: 1}
    evaluate: []
    style: {adain: {encoder: encoder.pth, decoder: decoder.pth}}
    training: {epochs: 1}
    methods: {stda: {stda: {}}}
"""


def made(text):
    Path("study.yaml").write_text(text)
    make_steps(plan := planned("study.yaml"))
    assert all("(CUDA" in Record.load(step).hardware for step in plan.steps)
    return plan


def test_every_method_and_kind_of_step_runs_and_a_training_resumes():
    plan = made(STUDY)
    methods = [m for one in plan.study.experiments.values() for m in one.methods.values()]
    assert {part for method in methods for part in method.parts} == BUILT_IN.keys()
    notes = {run.method: Record.load(run.train).fast_path["the step"] for run in plan.runs}
    assert notes.pop("puzzlemix").startswith("not captured, since")
    assert set(notes.values()) == {"captured"}

    step = plan.steps[plan.runs[0].train]
    whole = storage.load(result_of(step.id), "classifier").tensors
    folder_of(step.id).rename("whole")
    with pytest.raises(Interrupted):
        execute_step(plan, step, deadline=0)
    make_steps(plan, [step.id])
    assert_same_weights(storage.load(result_of(step.id), "classifier").tensors, whole)


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_the_other_inputs_are_read_and_no_kind_of_step_is_left_out(monkeypatch):
    # This ImageNet has two classes.
    monkeypatch.setattr(shape_bias, "IMAGENET_CLASSES", 2)
    monkeypatch.setattr(shape_bias, "CATEGORIES", {name: [0] for name in shape_bias.CATEGORIES})
    write_classes(Path("images"), {"a": 5, "b": 5})
    write_imagenet(Path("data/imagenet"))
    Path("conflicts").mkdir()
    Image.new("RGB", (224, 224)).save("conflicts/cat1-oven1.png")
    for name, part in random_stylizer(None, "float32").named_children():
        layers = (layer for layer in part.modules() if isinstance(layer, torch.nn.Conv2d))
        torch.save(torch.nn.Sequential(*layers).state_dict(), f"{name}.pth")
    plan = made(OTHER_INPUTS)
    torch.save(timm.create_model("test_resnet", num_classes=2).state_dict(), "other.pth")
    network = ModelSettings(name="timm/test_resnet")
    other = plan_checkpoint(plan, "own", network, Path("other.pth"), None, ["clean"])
    make_steps(other, other.runs[0].steps.values())
    kinds = {step.kind for step in (plan.steps | other.steps).values()}
    Path("study.yaml").write_text(STUDY)
    kinds |= {step.kind for step in planned("study.yaml").steps.values()}
    modules = ROOT.glob("src/stylebench/steps/*.py")
    assert kinds == {file.stem for file in modules if "\ndef run(" in file.read_text()}


def test_the_modules_for_a_users_loop_stay_on_the_gpu(stylizer):
    stylizer.save(file := Path("stylizer"))
    images, labels = torch.rand(4, 3, 16, 16, device="cuda"), torch.arange(4, device="cuda")
    styles = torch.rand(2, 3, 16, 16)
    for module in (
        nn.StyleMix(file, num_classes=4, p=1),
        nn.StyleCutMix(file, num_classes=4, p=1),
        nn.AutoStyleCutMix(file, distances=torch.ones(4, 4), p=1),
        nn.STDA(file, num_classes=4, styles=styles, p=1),
    ):
        assert all(result.is_cuda for result in module.to("cuda")(images, labels))
    fusion = nn.Fusion(torch.nn.Conv2d(3, 2, 16), file, styles=styles, rounds=2)
    assert fusion.to("cuda")(images).is_cuda
