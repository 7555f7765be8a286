"""The settings that do what the papers' authors' code does, and that take their files."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import CONFIG, CPU, TINY, built_part, make_steps, planned
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from stylebench.augment.methods import puzzlemix
from stylebench.core.batch import Batch
from stylebench.core.checkpoints import Checkpoints
from stylebench.data.dataset import Dataset, Split
from stylebench.errors import StylebenchError
from stylebench.models.classifier import build_classifier
from stylebench.models.wide_resnet import Block
from stylebench.report.captions import sources_of
from stylebench.spec.methods import Method
from stylebench.spec.training import ModelSettings
from stylebench.steps import distances
from stylebench.steps.job import Job
from stylebench.steps.train import prepare
from stylebench.store.layout import result_of
from stylebench.style.adain import Moments, adain
from stylebench.style.distance_files import read_distances
from stylebench.style.distances import load_distances
from stylebench.style.standardised import Standardised

pytestmark = pytest.mark.usefixtures("here")

MEAN, STD = torch.tensor([[0.25, 0.5, 0.75], [0.2, 0.25, 0.5]])[..., None, None]
# Ten classes, each of one grey, and the squared differences of those.
NAMES, GREYS = list("abcdefghij"), torch.tensor([0, 9, 1, 8, 2, 7, 3, 6, 4, 5])
GREY = Dataset(
    NAMES, Split((25 * GREYS).byte().view(-1, 1, 1, 1).repeat(1, 3, 2, 2), torch.arange(10)), {}
)
MATRIX = (GREYS[:, None] - GREYS).square() / 8
TABLE = pd.DataFrame(MATRIX.numpy(), NAMES, NAMES)
BARE = TABLE.to_csv(header=False, index=False)


def noise(count):
    images = torch.randint(256, (count, 3, 16, 16)).byte()
    train = Split(images, torch.arange(count) % 5)
    return Dataset(NAMES[:5], train, {"test": train})


def prepared(resources, data, method, **training):
    settings = {"model": {"width": 4}, "training": {"epochs": 1, **training}, "seed": 0}
    settings |= Method.model_validate(method).resolved
    return prepare(Job(settings, resources.files, Path(), CPU, {}, Checkpoints(Path())), data)


def test_the_classifier_sees_the_decoders_unclamped_output_for_standardised_images(
    stylizer, resources
):
    images = torch.rand(2, 3, 16, 16)
    features = stylizer.taps((images - MEAN) / STD)[-1]
    expected = stylizer.decoder(adain(features, Moments.of(features.flip(0))))
    assert expected.min() < 0 < 1 < expected.max()
    theirs = Standardised(stylizer, replace(resources, std=STD.flatten()))
    assert_close(
        (theirs(images, theirs.style_of(images.flip(0))) - MEAN) / STD,
        expected,
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.parametrize("name", ["stylemix", "stylecutmix", "stylecutmix_auto"])
def test_a_standardised_part_mixes_the_classifiers_input_as_it_would_pixels(
    name, resources, monkeypatch
):
    data = noise(6)
    training, _ = prepared(resources, data, {name: {"p": 1, "standardised": True}})
    standardise, batch = (
        training.task.model.standardise,
        Batch(data.train.images / 255, torch.eye(6)[:, :5]),
    )
    mixed = training.transforms[name](batch, np.random.default_rng(0))
    monkeypatch.setattr(
        "stylebench.style.stylizer.Stylizer.decode", lambda s, *given: s.draw(*given)
    )
    plain = built_part(name, {"p": 1}, resources)
    expected = plain(batch._replace(images=standardise(batch.images)), np.random.default_rng(0))
    assert_close(standardise(mixed.images), expected.images, atol=1e-4, rtol=1e-4)
    assert torch.equal(mixed.targets, expected.targets)


def test_augmix_does_not_wrap_pixels_beyond_white_around(resources):
    seen, model = [], build_classifier(ModelSettings(width=4), 5)
    model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    for level in (1.0, 1.1):
        batch = Batch(torch.full((5, 3, 16, 16), level), torch.eye(5))
        built_part("augmix", {}, resources)(model, batch, np.random.default_rng(0))
    assert_close(seen[0], seen[1], atol=0.101, rtol=0)


def test_standardised_distances_scale_each_colour_by_its_deviation(stylizer):
    def of(images, **standardised):
        split = Split(images, torch.arange(5))
        Dataset(NAMES[:5], split, {}).save(Path("data"))
        settings = {"distances": {}, "size": None, **standardised}
        inputs = {"data": Path("data"), "encoder": Path("encoder")}
        distances.run(Job(settings, inputs, Path("out"), CPU, {}, Checkpoints(Path())))
        return load_distances(Path("out"))

    stylizer.encoder.save(Path("encoder"))
    images = noise(5).train.images // 4
    standardised = of(images + 51, standardised=[[0.2] * 3, [1, 0.5, 0.25]])
    assert_close(
        standardised,
        of(images * torch.tensor([1, 2, 4]).byte()[:, None, None]),
        atol=1e-4,
        rtol=1e-3,
    )


SAVED = {
    "bare": BARE.encode(),
    "BOM, CRLF and spaces": (BARE.replace(",", " , ") + "\n")
    .replace("\n", "\r\n")
    .encode("utf-8-sig"),
    "UTF-16 with tabs": BARE.replace(",", "\t").encode("utf-16"),
    "spaces": BARE.replace(",", "  ").encode(),
    "decimal commas": TABLE.to_csv(sep=";", decimal=",").encode(),
    "numbered by pandas": pd.DataFrame(MATRIX.numpy()).to_csv().encode(),
    "names in another order": TABLE.iloc[::-1, ::-1].to_csv(index=False).encode(),
    "named rows too": TABLE.iloc[::-1, ::-1].to_csv(index_label="class").encode(),
}


@pytest.mark.parametrize("form", [*SAVED, "zip", "legacy"])
def test_a_matrix_is_read_however_it_was_saved(form):
    if form in SAVED:
        Path("matrix").write_bytes(SAVED[form])
    else:
        torch.save(MATRIX, "matrix", _use_new_zipfile_serialization=form == "zip")
    assert torch.equal(read_distances(Path("matrix"), GREY), MATRIX)


def with_cell(row, column, value):
    table = TABLE.astype(object)
    table.iloc[row, column] = value
    return table.to_csv(header=False, index=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "10 classes need 10 x 10"),
        ("0,1\n1,0", "holds 2 x 2 numbers"),
        (BARE.partition("\n")[2], "holds 9 x 10 numbers"),
        (BARE + "1,2", "and 2 in row 11"),
        (with_cell(2, 3, "nan"), "row 3, column 4 of its numbers, which is not finite"),
        (with_cell(2, 3, "far"), "'far' in row 3, which is not a number"),
        (with_cell(2, 3, -1), "is negative"),
        (with_cell(2, 3, 5), "should be symmetric"),
        (with_cell(2, 2, 2), "should be 0"),
        (
            TABLE.rename(columns={"c": "z"}).to_csv(index=False),
            "does not name the data's class.* c",
        ),
        (TABLE.iloc[::-1].to_csv(), "in different orders"),
        (
            TABLE.iloc[GREYS.numpy(), GREYS.numpy()].to_csv(header=False, index=False),
            "another order of classes",
        ),
    ],
    ids=lambda given: given[-20:],
)
def test_a_wrong_matrix_is_refused_with_its_fault(text, message):
    Path("matrix").write_text(text)
    with pytest.raises(StylebenchError, match=f"style.distances.file: matrix .*{message}"):
        read_distances(Path("matrix"), GREY)


def test_a_pickle_is_refused_and_not_run():
    class Marks:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save(Marks(), "matrix.pt")
    with pytest.raises(StylebenchError, match="something other than one tensor"):
        read_distances(Path("matrix.pt"), GREY)
    assert not Path("ran").exists()


def test_a_study_takes_the_files_distances_unscaled_and_says_which_it_used():
    def distances_of(**style):
        plan = planned(TINY, style={"distances": style})
        return plan, plan.steps[plan.runs[-1].train].inputs["distances"]

    digits = list(map(str, range(10)))
    TABLE.to_csv("theirs.csv", header=digits, index=False)
    plan, step = distances_of(file="theirs.csv")
    make_steps(plan, [step])
    assert torch.equal(load_distances(result_of(step)), MATRIX)
    assert "Class distances from the file theirs.csv, SHA-256" in sources_of(plan, [step])
    (2 * TABLE).to_csv("theirs.csv", header=digits, index=False)
    assert distances_of(file="theirs.csv")[1] != step
    plan, step = distances_of(standardised=True)
    assert "Class distances computed here, on standardised images." in sources_of(plan, [step])


def test_the_paper_study_pairs_the_two_ways_on_one_stylizer():
    plan = planned(CONFIG / "paper.yaml", seeds=[0])
    ours, theirs = (
        plan.steps[r.train] for r in plan.runs if r.method == "auto" and "100" in r.experiment
    )
    assert [name for name in ours.inputs if ours.inputs[name] != theirs.inputs[name]] == [
        "distances"
    ]
    ((name, arguments),) = ours.settings["parts"]
    assert theirs.settings == ours.settings | {
        "parts": [[name, arguments | {"standardised": True}]]
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": {"m": {"stda": {"keep_originals": True}}}}, "needs `offline: true`"),
        (
            {
                "methods": {"m": {"stylemix": {"standardised": True}}},
                "style": {"stylizer": "distilled"},
            },
            "distilled stylizer takes only",
        ),
        ({"style": {"distances": {"file": "absent.pt"}}}, "there is no file absent.pt"),
        (
            {
                "data": {"name": "caltech256", "train_per_class": 1},
                "folders": {"caltech256_train": "absent"},
            },
            "no images in absent",
        ),
    ],
)
def test_settings_that_can_not_work_are_refused(changes, message):
    with pytest.raises(StylebenchError, match=message):
        planned(TINY, **changes)


def test_offline_copies_join_the_originals_with_their_labels(resources):
    data, given = noise(12), {"offline": True, "p": 1}
    _, (copies, _) = prepared(resources, data, {"stda": given})
    _, (images, labels) = prepared(resources, data, {"stda": given | {"keep_originals": True}})
    assert torch.equal(images, torch.cat([data.train.images, copies]))
    assert torch.equal(labels, data.train.labels.repeat(2))


@pytest.mark.parametrize(("batch_size", "sizes"), [(4, [4, 4]), (5, [5, 5]), (16, [10])])
def test_drop_last_leaves_out_the_remainder_and_the_curves_count_what_was_seen(
    resources, batch_size, sizes
):
    training, images = prepared(resources, noise(10), {}, batch_size=batch_size, drop_last=True)
    seen = []
    training.task.register_forward_hook(lambda _, given, scored: seen.append(scored))
    training.run(images, lambda: {"test": 0})
    assert [len(scored.logits) for scored in seen] == sizes
    assert training.curves[0].value == pytest.approx(np.mean([s.loss.item() for s in seen]))


def test_the_clean_loss_ends_at_its_epoch(resources):
    method = {"puzzlemix": {"clean_weight": 1, "clean_until": "2/5"}}
    training, images = prepared(resources, noise(4), method, epochs=5, precision="float32")
    has_clean_loss = []
    training.task.register_forward_hook(
        lambda _, given, s: has_clean_loss.append(
            bool(s.loss > functional.cross_entropy(s.logits, s.targets))
        )
    )
    training.run(images, lambda: {"test": 0})
    assert has_clean_loss == [True, True, False, False, False]


@pytest.mark.parametrize(("half_shown", "top_right"), [("half", 0.5), ("full", 0)])
def test_a_half_shown_cell_draws_a_salient_patch_if_it_counts_in_full(half_shown, top_right):
    # The hidden top left patch gains 1/2 or 1 by a move to the right, which costs 0.8.
    images = torch.tensor([[[[0.0, 1], [1, 1]]], [[[0, 0], [0, 0]]]]).expand(2, 3, 2, 2)
    saliency, shares = torch.tensor([[1, 0], [0, 0.0]]), torch.tensor([[1, 0.5], [1, 1]])
    saliency, shares = saliency.expand(2, 1, 2, 2), shares.expand(2, 1, 2, 2)
    batch, swap = Batch(images, torch.eye(2)), torch.tensor([1, 0])
    mixed = puzzlemix.puzzlemix(batch, saliency, swap, shares, "cell", 0.8, half_shown)
    assert mixed.images[0, 0, 0, 1] == top_right


def test_puzzle_mixs_wrn_has_its_biases_its_late_stride_and_a_plain_shortcut():
    with torch.device("meta"):
        model = build_classifier(ModelSettings(name="wrn28-10", variant="puzzlemix"), 100)
    assert sum(weight.numel() for weight in model.parameters()) == 36_546_980
    assert model.stages[2][-2].momentum == 0.9
    block, features = Block(2, 4, 2, is_variant=True), -torch.rand(2, 2, 8, 8)
    assert block.residual[0](features).shape[2:] == (8, 8)
    for weight in block.residual[-1].parameters():
        nn.init.zeros_(weight)
    assert_close(
        block(features), functional.conv2d(features[..., ::2, ::2], *block.project.parameters())
    )


def test_head_std_is_the_linear_layers_deviation():
    model = build_classifier(ModelSettings(name="resnet50", width=4, head_std=0.01), 1000)
    assert model.head[-1].weight.std().item() == pytest.approx(0.01, rel=0.02)
