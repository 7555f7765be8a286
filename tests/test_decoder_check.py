import logging
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from sklearn.datasets import load_sample_images
from support import CPU, TINY, assert_same_weights, make_steps, planned
from torch.nn.functional import avg_pool2d, interpolate

from stylebench.core import storage
from stylebench.core.checkpoints import Checkpoints
from stylebench.errors import Interrupted, StylebenchError
from stylebench.report.captions import quality_sentence
from stylebench.runner.execute import execute_step
from stylebench.sources.hub import NotDownloaded, downloaded_weights
from stylebench.steps import judging
from stylebench.steps.job import Job
from stylebench.store.judge import JUDGE_REPOSITORY
from stylebench.store.layout import JUDGE, REFUSED, SIDE_BY_SIDE, folder_of, result_of
from stylebench.store.record import Record, is_finished
from stylebench.style.adain import Moments, adain
from stylebench.style.judge import Judge
from stylebench.style.quality import Pictures, measure, similarity, style_fraction
from stylebench.style.stylizer import load_stylizer
from stylebench.style.verdict import Quality

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(scope="module")
def weights():
    return downloaded_weights(JUDGE_REPOSITORY, "resnet18", "style.judge")


@pytest.fixture(scope="module")
def judge(weights):
    return Judge(weights, CPU)


@pytest.fixture(scope="module")
def photos():
    """Twelve parts of scikit-learn's two photographs, at 96 px."""
    whole = torch.stack([torch.tensor(image) for image in load_sample_images().images]) / 255
    return avg_pool2d(whole.unfold(1, 192, 224).unfold(2, 192, 224).flatten(0, 2), 2)


@pytest.fixture
def offline(monkeypatch):
    def download(repository, name):
        raise ConnectionError

    def go_offline():
        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)

    return go_offline


def step_of(kind, **style):
    plan = planned(TINY, seeds=[0], style=style)
    return plan, next(step for step in plan.steps.values() if step.kind == kind)


def made(kind, **style):
    plan, step = step_of(kind, **style)
    make_steps(plan, [step.id])
    return Record.latest(step.id)


def test_similarity_ignores_what_all_images_share():
    wanted = torch.tensor([[1.0, 0], [-1, 0]])
    assert similarity(torch.tensor([[1.0, 1], [-1, -1]]) + 9, wanted) == pytest.approx(0.5**0.5)
    assert similarity(torch.ones(2, 2), wanted + 5) == 0


def test_the_fraction_of_style_leaves_out_the_decoders_own_error():
    originals = torch.tensor([[0.0], [4], [12]])  # the styles ask for +12, -4 and -8
    assert style_fraction(originals, originals + 7, torch.tensor([[10.0], [10], [17]])) == 0.25
    assert style_fraction(*[torch.ones(3, 1)] * 3) == 0


def test_a_colour_transfer_is_reported_as_only_recolouring(judge, photos):
    recoloured = adain(photos, Moments.of(photos.roll(1, 0))).clamp(0, 1)
    quality = measure(judge, Pictures(photos, photos, recoloured))
    assert quality.colour > 0.8
    assert quality.summary.startswith("keeps the content, but only recolours. ")


def test_texture_counts_without_any_colour(judge, photos):
    grain = 0.1 * torch.randn(12, 1, 96, 96) * (torch.arange(12) % 2).view(-1, 1, 1, 1)
    originals, regrained = photos + grain, photos + grain.roll(1, 0)
    quality = measure(judge, Pictures(originals, originals, regrained))
    assert quality.colour < 0.1
    assert quality.verdict == "keeps the content and transfers texture"


def test_objects_count_and_psnr_does_not(judge, photos):
    blurred = interpolate(avg_pool2d(photos, 16), 96, mode="bilinear")
    faded = 0.3 * photos + 0.7
    destroyed, kept = (measure(judge, Pictures(photos, x, x)) for x in (blurred, faded))
    assert destroyed.reconstruction_db > kept.reconstruction_db + 10
    assert (destroyed.keeps_content, kept.keeps_content) == (False, True)


def test_a_shallow_decoder_passes_on_images_without_shapes(judge):
    colours = torch.rand(16, 3, 1, 1).expand(-1, -1, 32, 32)
    noisy, smoothed = (colours + size * torch.randn_like(colours) for size in (0.05, 0.01))
    pictures = Pictures(noisy, smoothed, smoothed.roll(1, 0))
    assert not measure(judge, pictures).keeps_content
    assert measure(judge, pictures, is_shallow=True).verdict.startswith("passes by its pixels")
    collapsed = pictures._replace(reconstructions=noisy.mean(0).expand_as(noisy))
    assert not measure(judge, collapsed, is_shallow=True).keeps_content


def test_one_picture_for_every_input_is_refused_even_if_it_is_the_best_one(judge, photos):
    mean = photos.mean(0).expand_as(photos)
    quality = measure(judge, Pictures(photos, mean, mean))
    assert quality.verdict == "loses the content"
    assert not measure(judge, Pictures(photos, photos, mean)).keeps_content


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: x[:2],
        lambda x: avg_pool2d(x, 6),
        lambda x: x.mean(1, keepdim=True).expand_as(x),
        lambda x: x[:, :, :40],
        lambda x: torch.rand_like(x[:, :, :32, :32]),
    ],
    ids=["two", "16 px", "grey", "oblong", "noise"],
)
def test_unusual_images_pass_with_a_slightly_noisy_decoder(judge, photos, cut):
    images = cut(photos)
    noisy = images + 0.03 * torch.randn_like(images)
    assert measure(judge, Pictures(images, noisy, noisy)).keeps_content


@pytest.mark.parametrize(
    ("reconstructed", "stylised", "passes"),
    [
        (0.25, 0.14, False),
        (0.31, 0.26, True),
        (0.5, 0.1, True),
        (0.9, 0, False),
        (math.nan, 1, False),
    ],
)
def test_the_limits(reconstructed, stylised, passes):
    assert Quality(16, reconstructed, stylised, colour=0.7, texture=0.5).keeps_content == passes


@pytest.mark.parametrize(
    ("content_at", "stop"),
    [
        (lambda step: 0, 3000),
        (lambda step: 0.1001, 81_500),  # 0.25 - 0.15 for the one doubling that is left at 80,000
        (lambda step: 0.04 + 0.035 * math.log2(step / 2000), None),
        (lambda step: 0 if step % 1500 else 0.5, None),
    ],
    ids=["collapsed", "stalled", "slow", "spikes"],
)
def test_when_a_pretraining_of_160_000_steps_stops(weights, stylizer, content_at, stop):
    job = Job({}, {}, Path("decoder"), CPU, {"judge": weights}, Checkpoints(Path()))
    check, stopped = judging.Check(job, stylizer, torch.zeros(2, 3, 16, 16).byte()), None
    check.measured = lambda: Quality(16, content_at(step), content_at(step), 0, 0)
    try:
        for step in range(100, 160_001, 100):
            check.stop_if_hopeless(step, 160_000)
    except StylebenchError:
        stopped = step
    assert stopped == stop


def test_a_collapsed_pretraining_stops_early_and_its_weights_can_still_be_named(monkeypatch):
    monkeypatch.setattr(judging, "FIRST_CHECK", 100)
    monkeypatch.setattr(judging, "CHECK_EVERY", 100)
    # No term of its loss asks for anything but the style, and its rate kills its units.
    decoder = {"steps": 5000, "batch_size": 2, "learning_rate": 1, "pixel_weight": 0}
    style = {"depth": "relu2_1", "decoder": decoder | {"content_weight": 0}}
    with pytest.raises(StylebenchError, match=r"after step 300 of 5000.* loses the content"):
        made("decoder", **style)
    _, step = step_of("decoder", **style)
    assert not is_finished(step)
    assert (folder_of(step.id) / SIDE_BY_SIDE).is_file()
    record = made("stylizer", weights=str(folder_of(step.id) / REFUSED))
    sentence = quality_sentence(record.step, record.stats)
    assert sentence.startswith("On the first training images of digits, the decoder loses the")


def test_a_check_draws_no_random_number(weights, stylizer):
    job = Job({}, {}, Path("decoder"), CPU, {"judge": weights}, Checkpoints(Path()))
    images = torch.randint(256, (2, 3, 16, 16)).byte()
    state = torch.get_rng_state()
    judging.Check(job, stylizer, images).measured()
    assert torch.equal(torch.get_rng_state(), state)


def test_checks_and_a_resume_change_no_weight(monkeypatch, caplog):
    plain = made("decoder")
    expected = storage.load(result_of(plain.step.id), "decoder").tensors
    for file in folder_of(plain.step.id).iterdir():
        file.unlink()
    monkeypatch.setattr(judging, "FIRST_CHECK", 100)
    monkeypatch.setattr(judging, "CHECK_EVERY", 100)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(Interrupted):
        execute_step(*step_of("decoder"), deadline=0)
    monkeypatch.setattr(judging.log, "handlers", [caplog.handler])
    monkeypatch.setattr(judging.log, "propagate", False)
    with caplog.at_level(logging.INFO, judging.log.name):
        checked = made("decoder")
    assert caplog.text.count("content similarity") == 2
    assert "the decoder keeps the content, but only recolours" in caplog.text
    assert_same_weights(storage.load(result_of(checked.step.id), "decoder").tensors, expected)


def test_a_missing_judge_fails_before_the_pretraining_and_a_file_stands_in(weights, offline):
    made("encoder")
    offline()
    with pytest.raises(NotDownloaded, match=r"set style\.judge to that file"):
        made("decoder", decoder={"steps": 10**9})
    assert Quality(**made("stylizer", judge=str(weights)).stats).keeps_content
    assert not JUDGE.exists()


def test_named_weights_bring_the_judge_in_a_local_step_and_work_without_it(stylizer, offline):
    stylizer.save(Path("mine.safetensors"))
    plan, step = step_of("stylizer", weights="mine.safetensors")
    make_steps(plan, step.inputs.values())
    JUDGE.unlink()
    offline()
    record = made("stylizer", weights="mine.safetensors")
    assert_same_weights(load_stylizer(result_of(step.id), CPU).state_dict(), stylizer.state_dict())
    assert "was not measured on digits" in quality_sentence(record.step, record.stats)


def test_a_wrong_judge_is_named():
    torch.save({"weight": torch.ones(1)}, "other.pth")
    with pytest.raises(StylebenchError, match=r"style\.judge: there is no file"):
        step_of("decoder", judge="absent.pth")
    with pytest.raises(StylebenchError, match="is not an ImageNet ResNet-18"):
        Judge(Path("other.pth"), CPU)


def test_the_judges_file_is_no_part_of_a_name(weights):
    plan, _ = step_of("decoder")
    assert step_of("decoder", judge=str(weights))[0].steps.keys() == plan.steps.keys()


def test_the_stats_of_the_release_are_not_taken_for_a_pass():
    stats = {"reconstruction_db": 16, "constant_db": 12, "content_kept": 1, "style_loss_ratio": 0.1}
    step = SimpleNamespace(kind="stylizer", dataset="stl10", inputs={"decoder": "decoder/x"})
    sentence = quality_sentence(step, stats)
    assert "16.0 dB. An earlier release made it, and checked it only for collapse" in sentence
    assert "100%" not in sentence
