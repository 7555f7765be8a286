"""What each step would ask of Slurm."""

import math

import pytest
from support import CONFIG, planned, write_imagenet

from stylebench.errors import StylebenchError
from stylebench.plan.prices import Prices
from stylebench.runner import slurm
from stylebench.spec.site import Site
from stylebench.store.step import Request

ONE_GPU = Request(gpus=1, cpus=1, memory_gb=8, gflop=0)


@pytest.fixture(autouse=True)
def _partitions(monkeypatch):
    slurm.partition_minutes.cache_clear()
    monkeypatch.setattr(slurm, "ask", lambda *_: "main* 2-00:00:00\nshort 30:00\nopen infinite\n")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:59", 59), ("1:02:03", 3723), ("2-00:00:01", 172_801), ("UNLIMITED", math.inf)],
)
def test_slurms_durations(text, seconds):
    assert slurm.seconds_in(text) == seconds


@pytest.mark.parametrize(
    ("site", "attempt", "expected"),
    [
        ({}, 1, {"runtime": 135, "gpu": 1, "cpus_per_task": 4, "mem_mb": 8000}),
        ({}, 2, {"runtime": 270, "mem_mb": 12_000}),
        ({}, 30, {"runtime": 2880}),
        ({"gpu_partition": "open,short"}, 1, {"runtime": 30, "slurm_partition": "open,short"}),
        ({"max_minutes": 60, "max_cpus": 2}, 1, {"runtime": 60, "cpus_per_task": 2}),
        ({"gpus": False, "cpu_partition": "open"}, 1, {"gpu": 0, "slurm_partition": "open"}),
        ({"qos": "long", "cpu_qos": "serial"}, 1, {"qos": "long"}),
        ({"qos": "long", "cpu_qos": "serial", "gpus": False}, 1, {"qos": "serial"}),
        ({"qos": "long", "gpus": False}, 1, {"qos": "long"}),
        ({"constraint": "a100|h100"}, 1, {"constraint": "a100|h100"}),
    ],
    ids=str,
)
def test_a_request_follows_the_steps_size_and_the_site(site, attempt, expected):
    asked = slurm.resources_for(ONE_GPU, 135, Site(**site), attempt)
    assert {key: asked[key] for key in expected} == expected


@pytest.mark.parametrize(("site", "minutes"), [("", 4 * 114 + 15), ("tflops: 50", 2 * 145 + 15)])
def test_the_time_asked_follows_the_measured_step_or_the_sites_own_rate(here, site, minutes):
    """A PyramidNet baseline is 114 minutes at 27.3 ms a step, and 434 PFLOP."""
    (here / "slurm").mkdir()
    (here / "slurm/site.yaml").write_text(site)
    plan = planned(CONFIG / "paper.yaml", seeds=[0])
    asked = slurm.minutes_for([plan.steps[plan.runs[0].train]], Prices(plan))
    assert asked == pytest.approx(minutes, rel=0.01)


def test_the_paper_studys_requests(here):
    write_imagenet(here / "data/imagenet")
    plan = planned(CONFIG / "paper.yaml", seeds=[0])
    asked = {(run.experiment, run.method): plan.steps[run.train].request for run in plan.runs}
    # 300 epochs of 50,000 images at 27.1 GFLOP; StyleCutMix adds 73 to every second batch.
    assert asked["cifar100", "baseline"].gflop == pytest.approx(15e6 * 27.1, rel=0.08)
    extra = asked["cifar100", "stylecutmix"].gflop - asked["cifar100", "baseline"].gflop
    assert extra == pytest.approx(15e6 * 73 / 2, rel=0.01)
    assert (asked["imagenet", "auto"].gpus, asked["imagenet", "auto"].cpus) == (4, 48)


def test_a_step_compiles_where_that_repays_and_shares_a_gpu_where_it_is_small(here):
    def kinds(plan, key):
        steps = [step for step in plan.steps.values() if step.request]
        return (
            {s.kind for s in steps if getattr(s.request, key) == is_so} for is_so in (True, False)
        )

    paper, demo = planned(CONFIG / "paper.yaml", seeds=[0]), planned()
    repaid, not_repaid = kinds(paper, "repays_compiling")
    assert repaid - not_repaid >= {"train", "decoder", "distances"}
    assert "fusion" in repaid
    assert not_repaid - repaid >= {"fgsm", "stylizer"}
    assert next(kinds(demo, "repays_compiling")) == set()
    assert list(kinds(demo, "shares_gpu"))[1] == set()
    sharing, _ = kinds(paper, "shares_gpu")
    assert not sharing & {"train", "decoder", "timing"}


@pytest.mark.parametrize("account", ["00123", "2024_017", "1e3", "0x1F", "abc@v100", "true", "a:b"])
def test_an_account_stays_as_it_was_typed(account, here):
    (here / "slurm").mkdir()
    text = f"account: {account} # ours\ngpu_partition:\ngpus: false\nmax_cpus: 2\n"
    (here / "slurm/site.yaml").write_text(text, encoding="utf-16")
    asked = slurm.resources_for(ONE_GPU, 135, Site.load(), 1)
    assert (asked["slurm_account"], asked["gpu"], asked["cpus_per_task"]) == (account, 0, 1)


@pytest.mark.parametrize(
    "typed",
    [
        "--exclusive -x n[1-4] --comment='a $b#1'",
        """['--exclusive', '-x n[1-4]', '--comment="a $b#1"']""",
        "\n- --exclusive\n- -x\n- n[1-4]\n- --comment='a $b#1'",
        "|\n #SBATCH --exclusive  # it's quiet\n ##SBATCH -N 2\n -x n[1-4] \\\n --comment='a $b#1'",
    ],
)
def test_sbatch_options_are_read_as_people_type_them(typed, here):
    (here / "slurm").mkdir()
    text = f"gpu_type: gpu:A100-SXM4\nsbatch_options: {typed}\n"
    (here / "slurm/site.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Site.load().sbatch_options == ("--exclusive", "-x", "n[1-4]", "--comment=a $b#1")
    assert Site.load().gpu_type == "A100-SXM4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("acount: lab", "acount: No such setting"),
        ("gpu_type: a100:2", "gpu_type: Give the type alone"),
        ("sbatch_options: --job-name mine", "can't run with --job-name"),
        ("sbatch_options: -c8", "can't run with -c8"),
        ("sbatch_options: --comment=two words", "`words` is no option"),
        ("sbatch_options: exclusive", "`exclusive` is no option"),
        ("sbatch_options: --comment=it's", "sbatch_options: No closing quotation"),
        ("sbatch_options: {mail-type: FAIL}", "sbatch_options: Write them as for sbatch"),
    ],
)
def test_a_wrong_site_setting_is_refused_by_its_key(text, message, here):
    (here / "slurm").mkdir()
    (here / "slurm/site.yaml").write_text(text)
    with pytest.raises(StylebenchError, match=message):
        Site.load()
