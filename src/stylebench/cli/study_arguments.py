"""A study on the command line, named as it is to Snakemake."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stylebench.errors import StylebenchError
from stylebench.spec.load import load_study
from stylebench.spec.study import Study


def add_study(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.yaml")
    parser.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="overrides, as for snakemake"
    )


def study_from(arguments: Namespace) -> Study:
    overrides = {}
    for pair in arguments.config:
        key, equals, value = pair.partition("=")
        try:
            overrides[key] = YAML(typ="safe").load(value)
        except YAMLError:
            equals = ""
        if not equals:
            raise StylebenchError(f"--config takes KEY=VALUE, with VALUE in YAML (got {pair!r}).")
    return load_study([arguments.study], overrides)
