"""A network that is one file of the user's."""

from pathlib import Path

import pytest
import torch
from support import CPU, TINY, edit, example_in, make_steps, planned

from stylebench.errors import StylebenchError
from stylebench.models.classifier import load_classifier
from stylebench.store.layout import result_of

pytestmark = pytest.mark.usefixtures("here")

PLAIN = (
    "from torch import nn\ndef network(n): return nn.Sequential(nn.Flatten(), nn.Linear(3072, n))"
)


def run_of(method, **arguments):
    model = {"name": "net.py", "width": None, "arguments": arguments}
    plan = planned(TINY, seeds=[0], model=model, methods={"it": method})
    return plan, plan.runs[-1]


def test_the_example_trains_with_a_method_on_its_stages_and_an_edit_trains_it_again():
    Path("net.py").write_text(example_in("docs/how-to/extend.md", "python", 1))
    plan, run = run_of({"mixstyle": {}}, width=6)
    make_steps(plan, [run.steps["clean"]])
    assert load_classifier(result_of(run.train), CPU).channels == 6
    edit(Path("net.py"), "nn.ReLU", "nn.GELU")
    assert run_of({"mixstyle": {}}, width=6)[1].train != run.train


def test_any_module_will_do():
    Path("net.py").write_text(PLAIN)
    plan, run = run_of({"cutmix": {}})
    make_steps(plan, [run.train])
    assert load_classifier(result_of(run.train), CPU)(torch.rand(2, 3, 32, 32)).shape == (2, 10)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (None, {}, "net.py can't be read"),
        ("def build(n): ...", {}, "should define network"),
        ("def network(n): ...", {}, "should return a torch.nn.Module"),
        (PLAIN, {"depth": 2}, "unexpected keyword argument 'depth'"),
        (PLAIN, {}, "acts between a network's stages"),
    ],
)
def test_a_faulty_file_is_refused(text, arguments, message):
    def train():
        plan, run = run_of({"mixstyle": {}}, **arguments)
        make_steps(plan, [run.train])

    if text:
        Path("net.py").write_text(text)
    with pytest.raises(StylebenchError, match=message):
        train()
