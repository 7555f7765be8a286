"""Draw a grid that mixes the content and the style of two image files."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.files import replacing
from stylebench.sources.data_dir import style_file
from stylebench.store.layout import RESULTS

SIDES = range(16, 1025)
FORMS = (".png", ".jpg", ".jpeg", ".webp", ".pdf", ".svg")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs=2, type=Path, metavar="IMAGE")
    parser.add_argument("-o", "--output", type=Path, help="by default a new grid.png")
    parser.add_argument(
        "--stylizer", type=Path, help="a study's results or a file; by default the one study here"
    )
    parser.add_argument("--size", type=int, default=160, help="each picture's side, in pixels")


def run(arguments: Namespace) -> None:
    output = arguments.output or _new_name()
    if arguments.size not in SIDES:
        raise StylebenchError(f"--size should be between {SIDES[0]} and {SIDES[-1]}.")
    if output.suffix.lower() not in FORMS:
        raise StylebenchError(f"--output should end in one of {', '.join(FORMS)}.")
    if output.resolve() in [image.resolve() for image in arguments.images]:
        raise StylebenchError(f"{output} is one of the two images. Choose another --output.")
    stylizer = _stylizer(arguments.stylizer)
    # Torch takes seconds to import, which the other commands should not pay.
    drawing = import_module("stylebench.report.figures.mixing")
    figure = drawing.mixing_grid(*arguments.images, stylizer, arguments.size)
    with replacing(output) as partial:
        figure.savefig(partial, format=output.suffix[1:].lower(), dpi=drawing.DPI)
    print(output)


def _new_name() -> Path:
    names = (Path(f"grid-{n}.png" if n > 1 else "grid.png") for n in range(1, 10**6))
    return next(name for name in names if not name.exists())


def _stylizer(named: Path | None) -> Path:
    studies = [named] if named else sorted(RESULTS.glob("*"))
    files = [style_file(path, "stylizer") if path.is_dir() else path for path in studies]
    found = [file for file in files if file.is_file() and (named or file.parent != RESULTS)]
    if len(found) > 1:
        options = ", ".join(str(file.parents[1]) for file in found)
        raise StylebenchError(f"Choose a study with --stylizer: {options}.")
    if not found:
        raise StylebenchError(
            f"There is no stylizer in {named or RESULTS}. `snakemake --cores all` makes one; or "
            "name another study's results with --stylizer."
        )
    return found[0]
