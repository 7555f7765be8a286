"""How to read a folder of images, on the command line. Each option is a key of `data`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stylebench.errors import StylebenchError
from stylebench.sources.listing import SPLITS
from stylebench.spec.data import DataSettings
from stylebench.spec.load import describe


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COLUMN", help="the column of labels, in Parquet or CSV")
    for split in SPLITS:
        example = f"where that split is, such as 'my {split} set/<class>' or '{split}-*.parquet'"
        parser.add_argument(f"--{split}", metavar="PATTERN", help=example)
    parser.add_argument("--sources", nargs="+", metavar="DOMAIN", help="the domains to train on")
    parser.add_argument(
        "--targets", nargs="+", metavar="DOMAIN", help="the domains, or further folders, to test on"
    )
    parser.add_argument(
        "--range",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="black and white, in images of more than 8 bits",
    )
    parser.add_argument(
        "--copies", choices=["similar", "identical"], help="what counts as a duplicate"
    )


def reading_keys(arguments: Namespace) -> dict[str, Any]:
    """Returns the `data` settings that were given as options."""
    given = vars(arguments)
    keys = {key: given[key] for key in ("label", "sources", "targets", "range", "copies")}
    keys["splits"] = {split: given[split] for split in SPLITS if given[split]}
    return {key: value for key, value in keys.items() if value}


def data_settings(folder: Path, arguments: Namespace) -> DataSettings:
    try:
        return DataSettings.model_validate({"folder": folder, **reading_keys(arguments)})
    except ValidationError as error:
        raise StylebenchError(describe(error.errors()[0])) from None
