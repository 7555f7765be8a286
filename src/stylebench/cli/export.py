"""Write a run's trained network as a folder that timm loads."""

from argparse import ArgumentParser, Namespace

from stylebench.errors import StylebenchError
from stylebench.spec.base import expanded
from stylebench.spec.training import ModelSettings
from stylebench.store.trained import find_trained


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", type=expanded, help="a study's, such as results/pets")
    parser.add_argument("method", help="its name in the study file")
    parser.add_argument("folder", type=expanded, metavar="DIR", help="a new or empty one")
    parser.add_argument("--seed", type=int, help="by default the study's first")
    parser.add_argument("--experiment")


def run(arguments: Namespace) -> None:
    folder, named = arguments.folder, (arguments.method, arguments.seed, arguments.experiment)
    if any(path.is_file() for path in (folder, *folder.parents)) or any(folder.glob("*")):
        raise StylebenchError(f"{folder} is not a new or empty folder, so nothing was written.")
    steps = find_trained(arguments.results, *named).steps
    # Torch takes seconds to import, which the other commands should not pay.
    from stylebench.data.packed import VIEW_CROP, VIEW_RESIZE
    from stylebench.models.exchange import CROP_MODES, save_for_timm
    from stylebench.nn import load_classifier

    model, data = load_classifier(arguments.results, *named), steps["data"].settings["data"]
    classes, side = vars(model)["classes"], vars(model)["size"]
    view = {
        "input_size": (3, side, side),
        "interpolation": "bilinear",
        "crop_mode": CROP_MODES[
            "stretch" if data["name"] == "caltech256" else data.get("fit") or "crop"
        ],
        "crop_pct": VIEW_CROP / VIEW_RESIZE if data["name"] == "imagenet" else 1.0,
    }
    save_for_timm(folder, model, ModelSettings(**steps["train"].settings["model"]), classes, view)
    if data.get("fit") == "pad":
        print("Pad images to a square with black yourself: timm's transform uses the mean colour.")
    print(f"timm.create_model({f'local-dir:{folder}'!r}, pretrained=True)")
