"""A step's name covers all the code that computes its result, and nothing else."""

import ast
import json
import re
import shutil
from functools import partial

import pytest
from renew_names import NAMES, paper_steps, released_outlines, todays_modules
from support import CONFIG, ROOT, TINY, edit, planned

from stylebench.spec.training import ModelSettings
from stylebench.store import outlines, releases
from stylebench.store.code import SOURCE_ROOT, Code, module_of

pytestmark = pytest.mark.usefixtures("here")

STYLE = {"stylemix", "stylecutmix", "stylecutmix_auto", "stda"}
ALL = STYLE | {"mixstyle", "dsu", "efdmix", "baseline", "mixup", "cutout", "cutmix"}
RENEW = (
    "If the change of results is meant, run `make names`; docs/development.md says what follows."
)


def test_the_paper_studys_steps_have_their_committed_names():
    assert paper_steps() == NAMES.read_text().split(), RENEW


def test_the_upgrade_knows_todays_code():
    assert todays_modules() == json.loads(releases.TABLE.read_bytes())["today"], RENEW
    assert released_outlines() == json.loads(outlines.OUTLINES.read_bytes()), RENEW


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the package, by whose code later plans are named."""
    shutil.copytree(SOURCE_ROOT / "stylebench", tmp_path / "stylebench", symlinks=True)
    before = planned()
    monkeypatch.setattr("stylebench.plan.builder.Code", partial(Code, root=tmp_path))
    return tmp_path / "stylebench", before


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("core/storage.py", "is not finite", "holds a NaN"),
        ("core/storage.py", "on_host", "on_host = None\n    on_host"),
        ("train/loop.py", "Lower training.learning_rate", "Try a lower rate"),
        (
            "train/loop.py",
            '        log.info("epoch',
            '        log.debug(len(scores))\n        log.info("Epoch',
        ),
        ("train/loop.py", "def build_optimiser(task: nn.Module", "def build_optimiser(task: Task"),
        ("train/loop.py", "def build_optimiser", "def unused(): return 1\ndef build_optimiser"),
        ("style/stylizer.py", "are not finite", "overflowed"),
        ("core/captured.py", "it waits for the GPU", "it blocks the host"),
        ("sources/catalogue.py", "IMAGE_SETS = {", 'IMAGE_SETS = {"svhn": None,'),
        ("data/cifar100.py", 'convert("RGB")', 'convert("L")'),
        ("data/packed.py", "VIEW_CROP = 256, 224", "VIEW_CROP = 232, 224"),
        ("models/resnet.py", "(3, 4, 6, 3)", "(3, 4, 23, 3)"),
        ("augment/methods/puzzlemix.py", "(2, 4, 8, 16)", "(2, 4)"),
        ("augment/methods/stda.py", '"stylizer_passes": 2', '"stylizer_passes": 3'),
        ("steps/clean.py", "in (1, 5)", "in (1, 3)"),
    ],
)
def test_what_computes_no_result_of_the_demos_renames_none_of_its_steps(source, file, old, new):
    package, before = source
    edit(package / file, old, new)
    assert planned().steps.keys() == before.steps.keys()


def test_a_module_that_moves_renames_nothing(source):
    package, before = source
    (package / "train/schedule.py").rename(package / "core/rates.py")
    for file in ("train/loop.py", "train/batches.py"):
        edit(package / file, "stylebench.train.schedule", "stylebench.core.rates")
    assert planned().steps.keys() == before.steps.keys()


@pytest.mark.parametrize(
    ("file", "old", "new", "methods"),
    [
        ("augment/methods/mixup.py", "rng.beta(alpha, alpha)", "rng.beta(alpha, 1)", {"mixup"}),
        ("augment/methods/stylecutmix.py", "r * area", "area", {"stylecutmix", "stylecutmix_auto"}),
        ("augment/methods/stylecutmix.py", "is None else", "is not None else", {"stylecutmix"}),
        ("augment/methods/stda.py", '== "same_class"', '== "any_class"', {"stda"}),
        ("style/bank.py", "size=count", "size=count + 0", {"stda"}),
        ("style/adain.py", "1e-5", "1e-6", STYLE | {"mixstyle", "dsu"}),
        ("train/schedule.py", "math.cos", "math.sin", ALL),
        ("train/loop.py", 'self._rng("dropout")', 'self._rng("layers")', ALL),
        ("train/loop.py", 'log.info("epoch', 'log.info(self.task.zero_grad(), "epoch', ALL),
        ("core/crop_flip.py", "functional import pad", "modules import pad", ALL),
        ("core/pixels.py", "def to_float", "torch.manual_seed(1)\ndef to_float", ALL),
        ("models/convnet.py", "4 * width", "8 * width", ALL),
        ("data/digits.py", "0.95", "0.9", ALL),
    ],
)
def test_what_computes_a_result_retrains_the_runs_that_use_it(source, file, old, new, methods):
    package, before = source
    edit(package / file, old, new)
    assert {run.method for run in planned().runs if run.train not in before.steps} == methods


def test_a_step_gets_its_networks_resolved_size(monkeypatch):
    def trainings():
        return {run.train for run in planned(TINY, model={"width": None}).runs}

    before, usual = trainings(), ModelSettings.size.fget
    assert {run.train for run in planned(TINY, model={"width": 16}).runs} == before
    monkeypatch.setattr(ModelSettings, "size", property(lambda m: (2 * usual(m)[0], usual(m)[1])))
    assert not trainings() & before


def test_steps_leave_the_logic_of_settings_to_the_plan():
    """That code is not hashed. The two exceptions give back what the plan has resolved."""
    logic = {
        node.name
        for file in SOURCE_ROOT.glob("stylebench/spec/*.py")
        for kind in ast.parse(file.read_bytes()).body
        for node in getattr(kind, "body", ())
        if isinstance(node, ast.FunctionDef)
    }
    entries = [f"stylebench.steps.{f.stem}" for f in SOURCE_ROOT.glob("stylebench/steps/[a-z]*.py")]
    entries += [f"stylebench.models.{f.stem}" for f in SOURCE_ROOT.glob("stylebench/models/[a-z]*")]
    used = {
        use.partition(".")[2]
        for name, definition in Code(entries).reached
        for use in module_of(name).summary(definition)[1]
        if re.match(r"(settings|network|phase)\.", use)
    }
    assert used & logic == {"size", "module", "resolved"}


def test_a_users_messages_and_printing_rename_nothing(here):
    text = (
        'def transform(b, rng):\n    if b is None: raise ValueError("No")\n    return b, "a word"'
    )
    (file := here / "m.py").write_text(text)

    def name():
        return planned(TINY, methods={"mine": {"m.py": {}}}).runs[-1].train

    before = name()
    edit(file, '"No")', '"None")\n    print(len(b), b[0].mean().item())')
    assert name() == before
    for old, new in (("len(b)", "rng.random()"), ("a word", "no word")):
        edit(file, old, new)
        assert before != (before := name())


def test_a_tensor_called_log_is_no_logger(here):
    (file := here / "m.py").write_text("def transform(b, rng):\n    log.clamp_(min=-10)")
    before = Code([str(file)]).digest
    edit(file, "-10", "-5")
    assert Code([str(file)]).digest != before


@pytest.mark.parametrize(
    ("text", "is_message"),
    [
        ("random start", False),
        ("aquarium fish", False),
        ("n c h w -> n (h w) c", False),
        ("https://example.org/weights.pth", False),
        ("the decoder's loss", True),
        ("Nothing is left", True),
    ],
)
def test_only_a_message_may_be_reworded(tmp_path, text, is_message):
    def named(words):
        (folder := tmp_path / str(len(words)) / "stylebench").mkdir(parents=True)
        (folder / "part.py").write_text(f"def run(): return use({words!r})")
        return Code(["stylebench.part:run"], folder.parent).digest

    assert (named(text) == named(f"{text}s")) == is_message


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("m.py", "from stylebench.nn import StyleMix"),
        ("m.py", "from stylebench import nn"),
        ("stylebench/part.py", "import stylebench.style.adain\nrun = stylebench.style.adain.adain"),
    ],
)
def test_every_form_of_import_is_followed(source, tmp_path, file, line):
    (tmp_path / file).write_text(line)
    entry = str(tmp_path / file) if file == "m.py" else "stylebench.part:run"
    assert "stylebench.style.adain" in Code([entry], tmp_path).modules


def test_a_changed_default_of_a_network_reaches_its_step():
    class Changed(ModelSettings):
        zero_residuals: bool = True

    assert Changed(name="resnet50").resolved != ModelSettings(name="resnet50").resolved
    assert not Changed(**Changed(name="resnet50", zero_residuals=False).resolved).zero_residuals


def test_each_rule_lists_all_that_its_steps_read():
    rules = "".join(file.read_text() for file in ROOT.glob("workflow/rules/*.smk")).split("rule ")
    listed = {
        kind[1]: set(re.findall(r'made\("(\w+)"\)', text))
        for text in rules
        if (kind := re.search(r"results/_store/(\w+)/", text))
    }
    plans = (planned(CONFIG / f"{name}.yaml") for name in ("paper", "distilled-demo", "demo"))
    for step in (step for plan in plans for step in plan.steps.values()):
        roles = {name.rstrip("0123456789") for name in step.inputs}
        assert roles <= listed.get(step.kind, listed["evaluations"]), step.id
