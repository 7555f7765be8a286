"""Writes the expected names of the paper study's steps, and the digests of today's modules.

Run it, as `make names`, after a change of the code that computes results.
"""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from stylebench.plan.graph import plan_study
from stylebench.spec.load import load_study
from stylebench.store import releases
from stylebench.store.code import NOT_FOLLOWED, SOURCE_ROOT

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


def todays_modules():
    files = (f for name in COMPUTING for f in SOURCE_ROOT.glob(f"stylebench/{name}/**/[a-z]*.py"))
    names = [".".join(file.relative_to(SOURCE_ROOT).with_suffix("").parts) for file in files]
    names.append("stylebench.nn")  # the one package that users import from
    return releases.whole_digests(n for n in names if ".data." in n or not NOT_FOLLOWED.match(n))


if __name__ == "__main__":
    NAMES.write_text("\n".join(paper_steps()) + "\n")
    table = json.loads(releases.TABLE.read_bytes()) | {"today": todays_modules()}
    releases.TABLE.write_text(json.dumps(table, indent=1) + "\n")
