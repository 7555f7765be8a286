"""Declares today's code as released: `make names`. See CONTRIBUTING.md.

It writes the manifest and the paper study's names, and takes both back if a seeded result has
changed while no version was raised.
"""

import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from stylebench.plan.graph import plan_study
from stylebench.plan.imports import DECLARATIONS
from stylebench.spec.load import load_study
from stylebench.store.code import AROUND_EVERY_STEP, MANIFEST, SOURCE_ROOT, package_digests

ROOT = Path(__file__).resolve().parents[1]
NAMES = ROOT / "tests" / "paper_steps.txt"
COMPUTING = ["augment", "core", "data", "evaluate", "metrics", "models", "nn", "steps", "style"]
COMPUTING += ["train"]
COMPARISON = ["tests/test_upgrade.py", "tests/test_last_release.py", "-k", "what_is_carried_over"]


def paper_steps():
    """With two files in ImageNet's place, and otherwise the inputs that can be downloaded."""
    with TemporaryDirectory() as folder, chdir(folder):
        for split in ("train", "val"):
            (images := Path("data/imagenet", split, "n01")).mkdir(parents=True)
            (images / "0.JPEG").write_text(split)
        return sorted(plan_study(load_study([ROOT / "config/paper.yaml"])).steps)


def todays_manifest(root=SOURCE_ROOT):
    files = (f for name in COMPUTING for f in root.glob(f"stylebench/{name}/**/*.py"))
    names = (".".join(file.relative_to(root).with_suffix("").parts) for file in files)
    return package_digests(names, root, [*AROUND_EVERY_STEP, DECLARATIONS])


def source_of(commit, folder):
    """Unpacks that commit's `src` into `folder`."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True)
    assert not archive.returncode, f"this checkout lacks {commit}; run `git fetch --unshallow`"
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return Path(folder, "src")


def renew():
    MANIFEST.write_text(json.dumps(todays_manifest(), indent=1) + "\n")
    NAMES.write_text("\n".join(paper_steps()) + "\n")


if __name__ == "__main__":
    before = {file: file.read_bytes() for file in (MANIFEST, NAMES)}
    try:
        renew()
        pytest = [sys.executable, "-m", "pytest", "--numprocesses=2", "--dist=loadfile"]
        subprocess.run([*pytest, *COMPARISON], cwd=ROOT, check=True)
    except BaseException:  # Ctrl-C too
        for file, content in before.items():
            file.write_bytes(content)
        print("The manifest is as it was.", file=sys.stderr)
        raise
