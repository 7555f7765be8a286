"""Copies the stylizer, the first seed's bank and the class distances out, for `stylebench.nn`."""

import shutil

from stylebench.files import replacing
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.store.layout import result_of


def run(plan: Plan) -> None:
    assert plan.samples
    for path in outputs.style_files(plan):
        with replacing(path) as partial:
            shutil.copyfile(result_of(plan.samples.named[path.stem]), partial)
