"""Methods that are one file: the docs' example, the interface, and the three that we bundle."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from ruamel.yaml import YAML
from support import TINY, built_part, edit, example_in, make_steps, planned
from torch.testing import assert_close

from stylebench.augment.methods.dsu import dsu
from stylebench.augment.methods.efdmix import efdmix
from stylebench.augment.methods.mixstyle import mixstyle
from stylebench.core.batch import Batch
from stylebench.core.streams import seeded_weights
from stylebench.errors import StylebenchError
from stylebench.models.classifier import build_classifier
from stylebench.report.run_result import read_result
from stylebench.spec.methods import Method
from stylebench.spec.training import ModelSettings
from stylebench.store.history import History

pytestmark = pytest.mark.usefixtures("here")

PAGE, SWAP = "docs/how-to/extend.md", torch.tensor([1, 0])


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def batch():
    return Batch(torch.rand(4, 3, 16, 16), torch.eye(5)[:4])


def trainings(plan):
    return {run.method: run.train for run in plan.runs}


def test_the_docs_example_trains_and_an_edit_reruns_only_its_runs():
    file, methods = write("recolour.py", example_in(PAGE, "python")), example_in(PAGE, "yaml")

    def plan():
        return planned(TINY, seeds=[0], **YAML(typ="safe").load(methods))

    first = plan()
    before = trainings(first)
    make_steps(first, [before[name] for name in ("baseline", "recolour", "recolour_cutmix")])
    assert (
        len(
            {
                read_result(first, run).curves()[0]["value"]
                for run in first.runs
                if run.method != "NA"
            }
        )
        == 3
    )
    edit(file, "Each image takes", "Every image takes")
    assert trainings(plan()) == before
    edit(file, "1e-3", "1e-2")
    second = plan()
    changed = {name for name, step in trainings(second).items() if step != before[name]}
    assert changed == {"recolour", "recolour_cutmix"}
    due = second.steps[trainings(second)["recolour"]]
    assert History().why_due(second.steps, due) == "changed: the code of recolour.py"


def test_a_run_depends_on_the_files_helpers_and_not_on_its_place(resources):
    helper = write("my methods/dimming/base.py", "FACTOR = 0.5")
    write("my methods/dimming/inner/near.py", "from ..base import FACTOR")
    write("my methods/dimming/far.py", "from dimming.inner.near import FACTOR")
    text = (
        "from dimming.far import FACTOR\ndef transform(b, rng): return b.images * FACTOR, b.targets"
    )
    file = write("my methods/dim it.py", text)

    def step(path):
        return trainings(planned(TINY, methods={"mine": {str(path): None}}))["mine"]

    before, given = step(file), batch()
    dimmed = built_part(file, {}, resources)(given, np.random.default_rng(0))
    assert torch.equal(dimmed.images, given.images / 2)
    assert step(shutil.copytree(file.parent, Path("other")) / file.name) == before
    edit(helper, "0.5", "0.6")
    assert step(file) != before


def test_settings_are_read_as_people_type_them():
    text = (
        "def transform(b, r, size, p=1, n=3, rate=-0.1, eps: float=None, *, mode='', on=False): 0"
    )
    given = {"size": [1, "1/2"], "p": "1/2", "n": "4", "rate": "1e-3", "mode": "8/255"}
    (part,) = Method.model_validate({str(write("m.py", text)): given}).parts.values()
    assert part.arguments == given | {
        "size": [1, 0.5],
        "eps": None,
        "p": 0.5,
        "n": 4,
        "rate": 0.001,
        "on": False,
    }
    assert isinstance(part.arguments["n"], int)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (None, {}, "m.py can't be read"),
        ("\ndef transform(:", {}, "m.py, line 2"),
        ("def augment(batch, rng): ...", {}, "exactly one of transform"),
        ("def transform(images, labels): ...", {}, "the parameters batch, rng"),
        ("@dataclass\nclass Transform:\n    p: float = 1", {"q": 1}, "no setting q; it has p"),
        ("def objective(batch, rng): ...", {}, "model, batch, rng"),
        ("def transform(batch, rng, p=0.5): ...", {"q": 1}, "no setting q; it has p"),
        ("def transform(batch, rng, p): ...", {}, "needs the setting p"),
        ("def transform(batch, rng, p=0.5): ...", {"p": "often"}, "p: Input should be a number"),
        ("def transform(batch, rng, p: Share = 0.5): ...", {"p": 2}, "less than or equal to 1"),
    ],
)
def test_a_faulty_file_or_setting_is_refused_before_any_job(text, given, message):
    if text:
        write("m.py", text)
    with pytest.raises(StylebenchError, match=f"methods.mine.*{message}"):
        planned(TINY, methods={"mine": {"m.py": given}})


def test_global_generators_follow_the_runs_stream(resources):
    text = (
        "import random, numpy, torch\n"
        "def transform(batch, rng):\n"
        "    drawn = torch.tensor([random.random(), numpy.random.rand(), torch.rand(())])\n"
        "    return batch.images.mul_(0) + drawn[:, None, None], batch.targets"
    )
    part, given = built_part(write("m.py", text), {}, resources), batch()
    first, again, other = (part(given, np.random.default_rng(n)).images for n in (1, 1, 2))
    assert torch.equal(first, again)
    assert (first != other).all()
    assert given.images.any()


def test_what_a_file_draws_as_it_is_loaded_follows_the_seed(resources):
    text = "import numpy\nG = numpy.random.rand()\ndef transform(b, r): return 0 * b[0] + G, b[1]"

    def grey(seed):
        with seeded_weights(seed):
            part = built_part(write("m.py", text), {}, resources)
        return part(batch(), np.random.default_rng(0)).images.max()

    assert grey(0) == grey(0) != grey(1)


def test_a_helper_whose_edits_would_be_missed_is_refused(monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    write("third/hidden_ops.py", "")
    write(
        "m.py",
        "import sys; sys.path.insert(0, 'third')\nimport hidden_ops\ndef transform(b, r): ...",
    )
    plan = planned(TINY, methods={"mine": {"m.py": {}}})
    with pytest.raises(StylebenchError, match=r"hidden_ops\.py in a way that can't be followed"):
        make_steps(plan, [plan.runs[-1].train])


@pytest.mark.parametrize(
    "result", ["b[0], b[1].argmax(1)", "b[0] * 255, b[1]", "b[0], b[1] * 2", "b[0]"]
)
def test_a_transform_that_returns_something_else_is_told_so(result, resources):
    file = write("m.py", f"def transform(b, rng): return {result}")
    with pytest.raises(StylebenchError, match=r"m.py should return \(images, targets\)"):
        built_part(file, {}, resources)(batch(), np.random.default_rng(0))


def test_parameters_ask_for_the_style_steps(resources):
    text = (
        "def transform(batch, rng, stylizer, bank, distances):\n"
        "    return stylizer(batch.images, bank.draw(4, rng)), batch.targets @ distances / 4"
    )
    file, given = write("m.py", text), batch()
    plan = planned(TINY, methods={"mine": {"m.py": {}}})
    assert set(plan.steps[plan.runs[-1].train].inputs) == {"data", "stylizer", "bank", "distances"}
    images, targets, _ = built_part(file, {}, resources)(given, np.random.default_rng(0))
    assert not torch.allclose(images, given.images)
    assert targets[0].tolist() == [0, 0.25, 0.25, 0.25, 0.25]


def test_an_objectives_own_weights_are_trained(resources):
    text = (
        "import torch\n"
        "from stylebench.core.batch import cross_entropy\n"
        "class Objective(torch.nn.Module):\n"
        "    def __init__(self, resources, start=2.0):\n"
        "        super().__init__()\n"
        "        self.scale = torch.nn.Parameter(torch.full([resources.classes], start))\n"
        "    def forward(self, model, batch, rng):\n"
        "        return cross_entropy(model(batch.images) * self.scale, batch.targets)"
    )
    part = built_part(write("m.py", text), {"start": 3}, resources)
    part(build_classifier(ModelSettings(), 5), batch(), np.random.default_rng(0)).loss.backward()
    (scale,) = part.parameters()
    assert scale.tolist() == [3] * 5
    assert scale.grad.any()


def features():
    """Means 2 and 20, deviations 1 and 10."""
    return torch.tensor([[1.0, 3, 2], [30, 20, 10]]).view(2, 1, 1, 3).requires_grad_()


def test_mixstyle_blends_means_and_deviations_and_passes_no_gradient_through_them():
    given = features()
    mixed = mixstyle(given, SWAP, torch.tensor([0.75, 1]).view(2, 1, 1, 1))
    # The first gets the mean 6.5 and the deviation 3.25.
    assert mixed.flatten().tolist() == pytest.approx([3.25, 9.75, 6.5, 30, 20, 10], rel=1e-4)
    mixed[0].sum().backward()
    assert given.grad.flatten().tolist() == pytest.approx([3.25] * 3 + [0] * 3, rel=1e-4)


def test_dsu_moves_the_statistics_by_their_spread_over_the_batch():
    # The means spread by 9 and the deviations by 4.5, so the first gets 2 + 9 and 1 + 9.
    noise = torch.tensor([[1.0, 0], [2, 0]]).view(2, 2, 1, 1, 1)
    assert dsu(features(), noise).flatten().tolist() == pytest.approx(
        [1, 21, 11, 30, 20, 10], abs=1e-3
    )


def test_efdmix_blends_values_of_the_same_rank_and_keeps_the_whole_gradient():
    given = features()
    mixed = efdmix(given, SWAP, torch.tensor([0.75, 0]).view(2, 1, 1, 1))
    assert mixed.flatten().tolist() == [3.25, 9.75, 6.5, 3, 2, 1]
    (mixed[0].flatten() @ torch.tensor([1.0, 10, 100])).backward()
    assert_close(given.grad.flatten(), torch.tensor([1, 10, 100, 2.5, 25, 0.25]))
