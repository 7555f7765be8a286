"""Source domains are trained on, and each target domain is a test set of its own name."""

import re
from collections.abc import Sequence

from stylebench.errors import StylebenchError
from stylebench.sources.listing import SPLITS, Survey

# Stands for a split in tables and claims: the mean over the test sets that have their own names.
TARGET_MEAN = "target_mean"
# It becomes a table's heading, a key of a tensor file and part of an MLflow metric's name.
TEST_SET_NAME = re.compile(r"[^\W_][\w .-]{0,79}")


def domains_of(found: Survey) -> list[str]:
    return sorted({item.domain for item in found.items if item.domain})


def with_targets(found: Survey, sources: Sequence[str], targets: Sequence[str]) -> Survey:
    """Returns the images of those domains. An empty list stands for all that the other lacks."""
    domains = domains_of(found)
    for key, names in {"sources": sources, "targets": targets}.items():
        if unknown := [name for name in names if name not in domains]:
            raise StylebenchError(
                f"data.{key}: the images have no domain {unknown[0]}. "
                + (
                    f"They have {', '.join(domains)}."
                    if domains
                    else "They have no domains at all."
                )
            )
    if both := sorted({*sources} & {*targets}):
        raise StylebenchError(f"{both[0]} is among both data.sources and data.targets.")
    targets = targets or [name for name in domains if name not in sources]
    # Beside a plain `train`, a further folder is more likely another test set than a source.
    if not sources and all(item.domain for item in found.items if item.split == "train"):
        sources = [name for name in domains if name not in targets]
    for name in targets:
        refuse_as_a_test_sets_name(name)
    items = [
        item._replace(split=item.domain) if item.domain in targets else item
        for item in found.items
        if item.domain in ("", *sources, *targets)
    ]
    if all(item.split != "train" for item in items):
        raise StylebenchError("data.sources and data.targets leave no image to train on.")
    return found._replace(items=items)


def refuse_as_a_test_sets_name(name: str) -> None:
    if name in (*SPLITS, TARGET_MEAN) or not TEST_SET_NAME.fullmatch(name):
        raise StylebenchError(
            f"A test set can't be called {name!r}. Its name starts with a letter or digit, may "
            f"also hold spaces and _ . -, and is none of {', '.join(SPLITS)} and {TARGET_MEAN}."
        )
