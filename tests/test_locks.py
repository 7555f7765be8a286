"""A file system without locks, such as Lustre mounted with `noflock`."""

import pytest
from support import TINY, finished, planned, python, snakemake, stylebench

NO_FLOCK = """\
import errno, fcntl, os

def flock(*_):
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

fcntl.flock = flock
"""


@pytest.fixture
def refused(here):
    (here / "src").mkdir()  # which is on the commands' PYTHONPATH
    (here / "src/sitecustomize.py").write_text(NO_FLOCK)

    def check(output):
        assert f"No file can be locked in {here}" in output
        assert "Make results/_store a symbolic link" in output
        assert "Traceback" not in output
        assert not finished(here)

    return check


def test_both_commands_refuse_it_before_they_write_anything(refused, here):
    refused(snakemake(here, fails=True))
    refused(stylebench(here, "train", TINY, "baseline", fails=True))
    assert not (here / "results").exists()


def test_a_job_on_a_node_without_locks_fails_and_waits_for_no_marker(refused, here):
    plan = planned(TINY)
    step = next(iter(plan.steps))
    (lock := here / "results/_store" / step / "lock").parent.mkdir(parents=True)
    lock.write_text("left by a killed job")
    python(here, "-m", "stylebench.runner", plan.save(plan.snapshot), step, fails=True)
    refused(lock.with_name("log.txt").read_text("utf-8"))
