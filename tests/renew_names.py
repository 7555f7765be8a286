"""Writes the expected names of the paper study's steps, and what upgrades know of the code.

Run it, as `make names`, after a change of the code that computes results.
"""

import json
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from stylebench.plan.graph import plan_study
from stylebench.spec.load import load_study
from stylebench.store import outlines, releases
from stylebench.store.code import NOT_FOLLOWED, SOURCE_ROOT, module_of

ROOT = Path(__file__).resolve().parents[1]
NAMES = ROOT / "tests" / "paper_steps.txt"
COMPUTING = "augment core data evaluate models nn sources steps style train".split()  # noqa: SIM905


def paper_steps():
    """With two files in ImageNet's place, and otherwise the inputs that can be downloaded."""
    with TemporaryDirectory() as folder, chdir(folder):
        for split in ("train", "val"):
            (images := Path("data/imagenet", split, "n01")).mkdir(parents=True)
            (images / "0.JPEG").write_text(split)
        return sorted(plan_study(load_study([ROOT / "config/paper.yaml"])).steps)


def computing_modules(root):
    files = (f for name in COMPUTING for f in root.glob(f"stylebench/{name}/**/[a-z]*.py"))
    names = [".".join(file.relative_to(root).with_suffix("").parts) for file in files]
    names.append("stylebench.nn")  # the one package that users import from
    return sorted(n for n in names if ".data." in n or not NOT_FOLLOWED.match(n))


def todays_modules():
    return releases.whole_digests(computing_modules(SOURCE_ROOT))


def source_of(commit, folder):
    """Unpacks that commit's `src` into `folder`."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True)
    assert not archive.returncode, f"this checkout lacks {commit}; run `git fetch --unshallow`"
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return Path(folder, "src")


def released_outlines():
    """Those of the last release's modules that compute, and that differ from today's."""

    def outline(name, root):
        if module := module_of(name, root):
            summaries = {one: module.summary(one) for one in list(module.definitions)}
            return json.loads(json.dumps([summaries, module.imports, module.names]))
        return None

    with TemporaryDirectory() as folder:
        root = source_of(outlines.RELEASE, folder)
        released = {name: outline(name, root) for name in computing_modules(root)}
    return {name: own for name, own in released.items() if own != outline(name, SOURCE_ROOT)}


if __name__ == "__main__":
    NAMES.write_text("\n".join(paper_steps()) + "\n")
    table = json.loads(releases.TABLE.read_bytes()) | {"today": todays_modules()}
    releases.TABLE.write_text(json.dumps(table, indent=1) + "\n")
    lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in released_outlines().items())
    outlines.OUTLINES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
