from pathlib import Path

import pytest
from support import CONFIG, TINY, write_classes

from stylebench.errors import StylebenchError
from stylebench.spec.load import load_study


def load(path, overrides=None):
    return load_study([path], overrides)


def nested(key, value):
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_studies_load_and_are_named_by_their_file(path, here):
    write_classes(here / "data/PACS", {f"{d}/{c}": 70 for d in ("photo", "sketch") for c in "ab"})
    assert load(path).name == path.stem


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("sedes", [0]),
        ("training.epoch", 3),
        ("methods.mixup.mixup.alfa", 1),
        ("methods.mine.mixpu", {}),
        ("methods.mine", ["mixup"]),
        ("methods.=SUM(A1)", {}),
        ("name", "../elsewhere"),
        ("name", "_store"),
        ("seeds", []),
        ("seeds", [1, 1]),
        ("seeds", [-1]),
        ("seeds", 3),
        ("training.epochs", 0),
        ("training.epochs", 2.5),
        ("training.epochs", True),
        ("training.learning_rate", "fast"),
        ("training.learning_rate", float("nan")),
        ("training.learning_rate", float("inf")),
        ("training.momentum", 1),
        ("training.crop_padding", 33),
        ("methods.cutmix.cutmix.p", 50),
        ("methods.cutout.cutout.size", 64),
        ("methods.stylecutmix.stylecutmix.gamma", 1.5),
        ("methods.stylecutmix_auto.stylecutmix_auto.delta", 0),
        ("style.depth", "relu5_1"),
        ("style.size", 8),
        ("style.encoder.architecture", "vgg11"),
        ("style.bank.size", 1201),
        ("data.name", "mnist"),
        ("data.train_per_class", 121),
        ("fgsm.epsilons", [1]),
        ("fgsm.epsilons", ["1/0"]),
        ("fusion.rounds", [0]),
        ("fusion.methods", ["sdta"]),
        ("model.name", "resnet51"),
        ("methods.mine", {"augmix": {}, "gridmix": {}}),
        ("methods.stda.stda.bank", {"source": "out_of_data", "choice": "min_loss"}),
        ("training.steps", [[0.75, 0.1], [0.5, 0.1]]),
        ("training.steps", [[150, 0.1]]),
        ("claims.mine", {"measure": {"method": "stda"}, "beats": [{"split": "Conflict"}]}),
        ("figures.mine", {"title": "\xa0=SUM(A1)", "draw": "methods"}),
        ("folders.imagnet", "somewhere"),
        ("tables.mine", {"title": "T", "columns": {"a": {}}, "rows": {"b": {"method": "none"}}}),
        ("claims.mine", {"measure": {"method": "stda"}, "beats": [{"metric": "top2"}]}),
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused_by_its_key(key, value):
    with pytest.raises(StylebenchError) as refusal:
        load(CONFIG / "demo.yaml", nested(key, value))
    (problem,) = str(refusal.value).splitlines()[1:]
    assert problem.strip().startswith(key)


def test_a_study_needs_its_baseline(tmp_path):
    (tmp_path / "mine.yaml").write_text(TYPED.replace("  baseline:\n", ""))
    with pytest.raises(StylebenchError, match="methods: add `baseline"):
        load(tmp_path / "mine.yaml")


TYPED = """\
data: {name: digits}
data_dir: ~/my data
training:
  epochs: "3"
  learning_rate: 1e-3
  flip: no
methods:
  baseline:
  my mixup:
    mixup:
fgsm: {epsilons: [8/255, 2 / 255, 0]}
"""


def test_a_file_as_people_type_and_save_it(tmp_path):
    (tmp_path / "mine.yaml").write_text(TYPED, encoding="utf-8-sig", newline="\r\n")
    study = load(tmp_path / "mine.yaml")
    assert study.data_dir == Path.home() / "my data"
    assert (study.main.training.epochs, study.main.training.learning_rate) == (3, 0.001)
    assert study.main.training.flip is False
    assert [list(method.transforms) for method in study.main.methods.values()] == [[], ["mixup"]]
    assert study.main.fgsm.epsilons == (0, 2 / 255, 8 / 255)


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "mine.yaml").write_text(TYPED + "data_dir: elsewhere\n")
    with pytest.raises(StylebenchError, match=r'line 12: .*duplicate key "data_dir"'):
        load(tmp_path / "mine.yaml")


def test_a_study_extends_others_and_its_own_keys_win(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        f"extends: {CONFIG / 'paper.yaml'}\ntraining: {{epochs: 2}}\n"
        "experiments: {stl10: {training: {batch_size: 7}}}"
    )
    study = load(tmp_path / "mine.yaml")
    assert {experiment.training.epochs for experiment in study.experiments.values()} == {2}
    stl, recipe = study.experiments["stl10"].training, study.recipes["stl10"].training
    assert (stl.batch_size, stl.optimiser, recipe.batch_size, recipe.epochs) == (
        7,
        "adam",
        256,
        150,
    )


def test_a_study_that_extends_itself_is_refused(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: mine.yaml")
    with pytest.raises(StylebenchError, match="extends itself"):
        load(tmp_path / "mine.yaml")


def test_a_pasted_title_becomes_one_plain_line():
    figure = {"title": "Top-1\xa0error,\nfolded\n", "draw": "methods"}
    study = load(CONFIG / "demo.yaml", {"figures": {"mine": figure}})
    assert study.figures["mine"].title == "Top-1 error, folded"


@pytest.mark.parametrize(
    ("key", "value"), [("methods.mine.puzzlemix", {}), ("style.stylizer", "distilled")]
)
def test_what_cannot_take_a_phases_crops_is_refused(key, value):
    phases = nested("training.phases.all", {"until": 1, "crop": 24, "batch_size": 8})
    with pytest.raises(StylebenchError, match=key):
        load(CONFIG / "demo.yaml", phases | nested(key, value))


def test_an_experiments_setting_that_the_top_level_would_overrule_is_refused(tmp_path):
    file = tmp_path / "two.yaml"
    file.write_text(
        f"extends: {CONFIG}/demo.yaml\nexperiments: {{a: , b: {{training: {{epochs: 3}}}}}}"
    )
    with pytest.raises(
        StylebenchError, match=r"experiments\.b\.training\.epochs would have no effect"
    ):
        load_study([file])


@pytest.mark.parametrize(
    ("name", "part"), [("mixup", "mixup"), ("Style-CutMix 2", "stylecutmix"), ("mine", "<part>")]
)
def test_a_method_without_parts_is_not_passed_off_as_another(name, part):
    with pytest.raises(StylebenchError, match=f"Write `{name}: {{{part}: {{}}}}`"):
        load(TINY, {"methods": {name: {}}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_variant_has_its_own_name_and_its_own_data(tmp_path, encoding):
    write_classes(tmp_path / "images", {"a": 200, "b": 200})
    parent, variant = tmp_path / "parent.yaml", tmp_path / "variant.yaml"
    parent.write_text(
        f"extends: {CONFIG}/demo.yaml\nname: été\ndata: {{folder: {tmp_path}/images, size: 32}}",
        encoding,
    )
    variant.write_text("extends: parent.yaml\ndata: {name: cifar10}", encoding)
    assert (load(parent).name, load(parent).main.data.name) == ("été", "folder")
    assert (load(variant).name, load(variant).main.data.name) == ("variant", "cifar10")
    assert load_study([parent, variant]).name == "variant"


def test_a_folder_that_yaml_reads_as_a_number_is_refused():
    with pytest.raises(StylebenchError, match="put a number in"):
        load(CONFIG / "demo.yaml", {"data": {"folder": 7}})
