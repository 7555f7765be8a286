"""Put a network that was trained elsewhere through a study's tests, or measure its shape bias."""

import json
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stylebench.cli.jobs import make_and_print
from stylebench.cli.study_arguments import add_config, study_from
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.plan.checkpoint import plan_checkpoint
from stylebench.plan.downloads import find_weights
from stylebench.runner.locks import refuse_a_store_without_locks
from stylebench.runner.open_store import open_store
from stylebench.sources.hub import WEIGHTS, downloaded_weights
from stylebench.sources.listing import printable
from stylebench.spec.base import expanded
from stylebench.spec.load import describe
from stylebench.spec.study import Study
from stylebench.spec.training import TIMM, ModelSettings
from stylebench.store.repair import repair


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("network", help="timm/NAME, your .py file, or a folder that timm loads")
    parser.add_argument("study", type=Path, nargs="?", metavar="STUDY.yaml")
    add_config(parser)
    parser.add_argument("--experiment")
    parser.add_argument("--evaluate", nargs="+", metavar="NAME", help="in place of the study's")
    parser.add_argument("--weights", type=expanded, metavar="FILE", help="a checkpoint")
    parser.add_argument("--arguments", default="{}", metavar="JSON", help="for your .py file")
    for name in ("mean", "std"):
        parser.add_argument(f"--{name}", nargs=3, metavar="X", help="of its input, in [0, 1]")
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="in the order of its logits")
    parser.add_argument("--cue-conflict", type=expanded, metavar="FOLDER", help="for shape bias")
    parser.add_argument("-o", "--output", type=expanded, metavar="FILE.csv")


def run(arguments: Namespace) -> None:
    if not (arguments.study or arguments.cue_conflict):
        raise StylebenchError("Name a STUDY.yaml whose tests to run, or give --cue-conflict.")
    if arguments.output and arguments.output.suffix.lower() != ".csv":
        raise StylebenchError("--output should end in .csv.")
    _read_timm_folder(arguments)
    study = study_from(arguments) if arguments.study else None
    network = _network(arguments)
    weights = _weights(arguments, study.data_dir if study else Path("data"))
    rows = _tested(study, network, weights, arguments) if study else []
    if arguments.cue_conflict:
        rows += _shape_bias(network, weights, arguments.cue_conflict)
    if arguments.output:
        frame = import_module("pandas").DataFrame(rows, columns=["split", "metric", "value"])
        formats = import_module("stylebench.report.tables.formats")
        write_text(arguments.output, formats.csv_text(frame, "%.8g"))


def _read_timm_folder(arguments: Namespace) -> None:
    """Fills in what a folder's `config.json` says, where the command line does not."""
    if not (folder := expanded(arguments.network)).joinpath("config.json").is_file():
        return
    try:
        config = json.loads((folder / "config.json").read_bytes())
        arguments.network, expected = TIMM + config["architecture"], config["pretrained_cfg"]
        found = {"mean": expected["mean"], "std": expected["std"], "weights": folder / WEIGHTS}
    except (ValueError, KeyError, TypeError):
        raise StylebenchError(f"{folder / 'config.json'} is not of a timm network.") from None
    for key, value in (found | {"classes": config.get("label_names")}).items():
        setattr(arguments, key, getattr(arguments, key) or value)


def _network(arguments: Namespace) -> ModelSettings:
    name, is_own = arguments.network, arguments.network.endswith(".py")
    if not (is_own or name.startswith(TIMM)):
        raise StylebenchError(
            f"{name} should be {TIMM}<its name there>, a .py file, or a folder with a config.json. "
            "A checkpoint goes after --weights."
        )
    if is_own and not (arguments.mean and arguments.std):
        raise StylebenchError(f"Give the --mean and --std that {name} was trained with.")
    given = {"name": name, "mean": arguments.mean, "std": arguments.std}
    try:
        return ModelSettings.model_validate(given | {"arguments": json.loads(arguments.arguments)})
    except ValidationError as error:
        raise StylebenchError(f"--{describe(error.errors()[0])}") from None
    except ValueError:
        raise StylebenchError("""--arguments takes JSON, such as '{"width": 64}'.""") from None


def _weights(arguments: Namespace, data_dir: Path) -> Path:
    name, path = arguments.network, arguments.weights
    if path and not path.is_file():
        raise StylebenchError(f"--weights: there is no file {path}.")
    if not (path or ModelSettings(name=name).is_pretrained):
        raise StylebenchError("Give --weights, or a tag as in timm/resnet18.a1_in1k.")
    return Path(path or find_weights(name, data_dir) or downloaded_weights(name, name, "--weights"))


def _tested(
    study: Study, network: ModelSettings, weights: Path, arguments: Namespace
) -> list[dict[str, Any]]:
    refuse_a_store_without_locks()
    known = list(study.experiments)
    name = arguments.experiment or (None if known[1:] else known[0])
    if name not in known:
        raise StylebenchError(f"--experiment should be one of {', '.join(known)}.")
    outputs = arguments.classes and [printable(str(one)) for one in arguments.classes]
    own = open_store(study, imports=False, may_be_blocked=True)
    plan = plan_checkpoint(own, name, network, weights, outputs, arguments.evaluate)
    repair(plan.steps)
    data, (one,) = study.experiments[name].data, plan.runs
    print(f"{network.name} on {data.title}, at {data.extent.side} px")
    return make_and_print(plan, one, [test for test in one.steps if test != "train"])


def _shape_bias(network: ModelSettings, weights: Path, folder: Path) -> list[dict[str, Any]]:
    # Torch takes seconds to import, which the other commands should not pay.
    from stylebench.core.hardware import best_device
    from stylebench.data.cue_conflict import read
    from stylebench.evaluate.shape_bias import cues_followed
    from stylebench.metrics.robustness import cue_shares
    from stylebench.models.exchange import from_checkpoint

    conflicts, model = read(folder).train, from_checkpoint(network, weights).to(best_device())
    values = cue_shares(cues_followed(model, conflicts).numpy())
    for metric, value in values.items():
        print(f"cue_conflict {metric}: {value:.2f}")
    return [{"split": "cue_conflict", "metric": m, "value": value} for m, value in values.items()]
