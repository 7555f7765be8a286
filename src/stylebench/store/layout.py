"""Where the store keeps things."""

from pathlib import Path

RESULTS = Path("results")
STORE = RESULTS / "_store"
# The compiler's cache. Deleting it costs only time.
COMPILED = STORE / "compiled"
# The network that checks decoders. It is downloaded again if deleted.
JUDGE = STORE / "judge.safetensors"

# In a step's folder. The record is written last: the step is finished only when it is there.
RECORD = "step.json"
BEGUN = "begun.json"
# Snakemake's output. It deletes outputs as it sees fit, so this one holds no result.
DONE = "done"
# Every attempt. Snakemake's own `*.log` beside it holds only the last job.
LOG = "log.txt"
LOCK = "lock"
CURVES = "curves.csv"
SKIPPED = "skipped.json"
MEASURED_PLAN = "measured.json"
COPIES = "copies.json"
PATHS = "paths.json"
SIDE_BY_SIDE = "side-by-side.png"
REFUSED = "refused.safetensors"
BEST_EPOCH = "best.safetensors"


def folder_of(step_id: str) -> Path:
    return STORE / step_id


def result_of(step_id: str) -> Path:
    kind = step_id.partition("/")[0]
    return folder_of(step_id) / f"{kind}.safetensors"


def export_mark_of(run_file: Path) -> Path:
    """An empty file that is there if this store wrote `run_file`, at that very place."""
    return STORE / "exported" / run_file.relative_to(RESULTS)
