"""A step's name covers the versions of released code, and the digests of all other code."""

import json
import re
import shutil
from functools import partial

import pytest
from renew_names import NAMES, paper_steps, todays_manifest
from support import CONFIG, ROOT, TINY, copy_project, edit, planned, python

from stylebench.spec.training import ModelSettings
from stylebench.store.code import MANIFEST, SOURCE_ROOT, Code
from stylebench.store.python_files import PythonFile
from stylebench.store.step import step_id
from stylebench.store.versions import CORRECTIONS, raised_versions

pytestmark = pytest.mark.usefixtures("here")

STYLE = {"stylemix", "stylecutmix", "stylecutmix_auto", "stda"}
ALL = STYLE | {"mixstyle", "dsu", "efdmix", "baseline", "mixup", "cutout", "cutmix"}
RENEW = "Run `make names`; CONTRIBUTING.md says what it does."


def test_the_paper_studys_steps_have_their_committed_names():
    assert paper_steps() == NAMES.read_text().split(), RENEW


def test_the_manifest_is_of_todays_code():
    assert todays_manifest() == json.loads(MANIFEST.read_bytes()), RENEW


def test_the_changelog_names_every_raised_version():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    for module, version in raised_versions().items():
        assert module in todays_manifest()
        assert f"`{module}` is at version {version}" in " ".join(changelog.split())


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
        ("train/loop.py", '"""', '# A comment.\n"""Reworded. '),
        ("train/loop.py", "def build_optimiser(", "def build_optimiser(\n    "),
        ("sources/catalogue.py", "IMAGE_SETS = {", 'IMAGE_SETS = {"svhn": None,'),
        ("data/cifar100.py", 'convert("RGB")', 'convert("L")'),
        ("models/resnet.py", "(3, 4, 6, 3)", "(3, 4, 23, 3)"),
        ("augment/methods/puzzlemix.py", "(2, 4, 8, 16)", "(2, 4)"),
        ("report/stats.py", "import ", "import os\nimport "),
    ],
)
def test_comments_and_code_that_the_demo_does_not_run_rename_nothing(source, file, old, new):
    package, before = source
    edit(package / file, old, new)
    assert planned().steps.keys() == before.steps.keys()


@pytest.mark.parametrize(
    ("file", "old", "new", "methods"),
    [
        ("augment/methods/mixup.py", "rng.beta(alpha, alpha)", "rng.beta(alpha, 1)", {"mixup"}),
        ("augment/methods/stylecutmix.py", "r * area", "area", {"stylecutmix", "stylecutmix_auto"}),
        ("augment/methods/stda.py", '== "same_class"', '== "any_class"', {"stda"}),
        ("style/bank.py", "size=count", "size=count + 0", {"stda"}),
        ("style/adain.py", "1e-5", "1e-6", STYLE | {"mixstyle", "dsu"}),
        ("train/schedule.py", "math.cos", "math.sin", ALL),
        ("train/loop.py", 'self._rng("dropout")', 'self._rng("layers")', ALL),
        ("train/loop.py", 'log.info("epoch', 'log.info(self.task.zero_grad(), "epoch', ALL),
        ("core/crop_flip.py", "functional import pad", "modules import pad", ALL),
        ("core/pixels.py", "def to_float", "torch.manual_seed(1)\ndef to_float", ALL),
        ("core/storage.py", "on_host", "on_host = None\n    on_host", ALL),
        ("core/checkpoints.py", "class Checkpoints", "STEP = 0\nclass Checkpoints", ALL),
        ("core/captured.py", "called a synchronizing", "called a blocking", ALL),
        ("runner/execute.py", "set_num_threads(threads)", "set_default_dtype(torch.half)", ALL),
        (
            "augment/methods/__init__.py",
            '"""',
            'import torch; torch.manual_seed(1)\n"""',
            ALL - {"baseline"},
        ),
        ("models/convnet.py", "4 * width", "8 * width", ALL),
        ("data/digits.py", "0.95", "0.9", ALL),
    ],
)
def test_what_computes_a_result_retrains_the_runs_that_use_it(source, file, old, new, methods):
    package, before = source
    edit(package / file, old, new)
    assert {run.method for run in planned().runs if run.train not in before.steps} == methods


def test_a_raised_version_retrains_the_runs_that_import_the_module(monkeypatch):
    before = planned()
    monkeypatch.setitem(CORRECTIONS, "stylebench.augment.methods.stylecutmix", ["It was wrong"])
    renamed = {run.method for run in planned().runs if run.train not in before.steps}
    assert renamed == {"stylecutmix", "stylecutmix_auto"}


PRINT_NAMES = """
from stylebench.plan.graph import plan_study
from stylebench.spec.load import load_study
for overrides in [{}, {"training": {"clip": 1}}, {"methods": {"mixup": {"mixup": {"clip": 1}}}}]:
    print(*plan_study(load_study(["config/demo.yaml"], overrides)).steps)
"""


def test_a_release_with_options_that_are_off_renames_nothing(here):
    before, package = list(planned().steps), copy_project(here) / "src/stylebench"
    option = "    clip: NonNegative = added_later(0)\n"
    edit(package / "spec/training.py", "    flip: bool", f"{option}    flip: bool")
    edit(package / "train/loop.py", "def build_optimiser(", "CLIPS = True\ndef build_optimiser(")
    edit(package / "augment/methods/mixup.py", "def transform(", "OFF = 0\ndef transform(")
    edit(package / "augment/methods/mixup.py", "= 1.0) -> Batch", "= 1.0, clip=OFF) -> Batch")
    (package / "store/manifest.json").write_text(json.dumps(todays_manifest(package.parent)))
    off, of_training, of_mixup = map(str.split, python(here, "-c", PRINT_NAMES).splitlines())
    assert off == before
    assert not {step for step in of_training if step.startswith("train/")} & set(before)
    assert {step.split("-")[2] for step in set(of_mixup) - set(before)} == {"mixup"}


def test_two_kinds_of_step_never_share_a_folders_name():
    """The workflow finds a step by that name alone."""
    ids = (step_id(kind, "label", {}, {}, "code") for kind in ("clean", "flipped"))
    assert len({one.partition("/")[2] for one in ids}) == 2


def test_declaring_an_evaluation_renames_no_reading_of_images():
    assert "stylebench.spec.evaluations" not in Code(["stylebench.steps.folder:run"]).modules


def test_a_step_gets_its_networks_resolved_size(monkeypatch):
    def trainings():
        return {run.train for run in planned(TINY, model={"width": None}).runs}

    before, usual = trainings(), ModelSettings.size.fget
    assert {run.train for run in planned(TINY, model={"width": 16}).runs} == before
    monkeypatch.setattr(ModelSettings, "size", property(lambda m: (2 * usual(m)[0], usual(m)[1])))
    assert not trainings() & before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a photo of a dog", "a sketch of a cat"),
        ("{name}", "{seed}"),
        ("{name}", "{name!r}"),
        ("min=-10", "min=-10.0"),
        ("size: int", "size: float"),
        ("print(b)", "print(b.add_(1))"),
    ],
)
def test_any_edit_of_a_users_code_renames(here, old, new):
    (file := here / "m.py").write_text(
        "def transform(b, rng, size: int):\n    log.clamp_(min=-10)\n    print(b)\n"
        '    return embed("a photo of a dog"), stream(0, f"noise of {name}")'
    )
    before = Code([str(file)]).digest
    edit(file, old, new)
    assert Code([str(file)]).digest != before


def test_a_files_digest_does_not_depend_on_pythons_version_or_on_line_endings(here):
    """Python 3.11, 3.12 and 3.13 each give this digest."""
    text = "class A:\n    def f(self, x):\n"
    text += '        return f"{x[\'a\']:>{x}} \\u0394{x!r}", u"b", None\n'
    for ending in ("\n", "\r\n"):
        (here / "m.py").write_text(text, newline=ending)
        assert PythonFile.read(here / "m.py").digest == "768f711a04e3"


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
