"""Which data set a study uses, and how much of it."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import EXTENTS, IMAGE_SETS, Extent
from stylebench.sources.data_dir import test_splits
from stylebench.sources.domains import TARGET_MEAN
from stylebench.sources.listing import SPLITS, Survey, in_order, printable
from stylebench.sources.survey import survey
from stylebench.spec.base import (
    Count,
    Number,
    Settings,
    Share,
    Side,
    UserPath,
    Whole,
    added_later,
    expanded,
)

# Unlabelled images, which lend their styles or train the decoder.
PICTURE_SETS = ("paintings", "photos", *(name for name in IMAGE_SETS if name not in EXTENTS))
# These are the user's own, and can't be downloaded.
FolderName = Literal["imagenet", "paintings", "photos", "caltech256_train", "cue_conflict"]


class FolderIsAway(ValueError):
    """The settings may be right, but their `folder` is not on this machine."""


OWN = "folder"
OWN_KEYS: tuple[str, ...] = ("folder", "size", "label", "test_share", "split_seed", "stream")
OWN_KEYS += ("splits", "fit", "range", "copies", "sources", "targets")
TEST_SHARE = 0.2
MAX_BYTES_IN_MEMORY = 2e9
# Classes count as unequal where a split's largest is this many times its smallest.
UNEQUAL = 1.5


def _as_domains(given: Any) -> Any:
    """Returns the names in order. One name needs no brackets, and YAML reads a year as a number."""
    names = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return sorted({printable(str(name)) for name in names})


Domains = Annotated[tuple[str, ...], BeforeValidator(_as_domains)]


class Layout(Settings):
    """The keys that say where a folder's images are, and what they are for."""

    #: The Parquet or CSV column that holds the labels. Default: detected.
    label: str | None = None
    #: [Where each split's images are](../how-to/your-images.md#layouts). Default: detected.
    splits: dict[str, str] | None = None
    #: [The domains](../how-to/your-images.md#domains-and-further-test-sets) to train on. Default:
    #: all but the `targets`, if those are given.
    sources: Domains = added_later(())
    #: The domains to test on; `each` leaves each domain out in turn. Default: all but the
    #: `sources`, if those are given.
    targets: Domains = added_later(())

    def survey_of(self, folder: Path) -> Survey:
        return survey(folder, self.label, self.splits, self.sources, self.targets)


class Listed(Settings):
    """What a folder's listing shows. Its job may yet leave out some, such as damaged images."""

    title: str
    classes: int
    images: dict[str, int]  # by split
    sources: tuple[str, ...] = ()  # the domains that are trained on
    class_sizes: dict[str, tuple[int, int]] = {}  # by split: of its smallest and its largest class


def _class_sizes(found: Survey) -> dict[str, tuple[int, int]]:
    sizes: dict[str, list[int]] = defaultdict(list)
    for (split, _), size in Counter((item.split, item.label) for item in found.items).items():
        sizes[split].append(size)
    return {split: (min(own), max(own)) for split, own in sizes.items()}


class DataSettings(Layout):
    #: One of the [data sets](../how-to/papers.md#data-sets). Default: required, without a `folder`.
    name: Literal[*EXTENTS, "folder"]  # type: ignore[valid-type]
    #: Train on a fixed subset with this many images per class. In a `folder`, smaller classes are
    #: used whole. Default: all.
    train_per_class: Count | None = None
    #: The same for the test images. Default: all.
    test_per_class: Count | None = None
    #: [Your images](../how-to/your-images.md), as a folder, Parquet or a CSV list. It overrides a
    #: `name` in the same or an extended file.
    folder: UserPath | None = None
    #: The side of the square that each image becomes, 16 to 1024.
    size: Annotated[Side, Field(le=1024)] = 64
    #: The fraction of each class to hold out, if the folder has no test split.
    test_share: Annotated[Share, Field(gt=0, lt=1)] = TEST_SHARE
    #: The seed that chooses the held-out images.
    split_seed: Whole = 0
    #: Stream the images even where they come to less than 2 GB.
    stream: bool = False
    #: How an image is made square: `stretch`, `pad` or `crop`. Default: `crop`, if that keeps half
    #: of an average image.
    fit: Literal["crop", "pad", "stretch"] | None = None
    #: The values `[black, white]` of images of more than 8 bits. Default: from the training images.
    range: tuple[Number, Number] | None = None
    #: [What counts as a duplicate](../how-to/your-images.md#duplicates): `similar` or `identical`
    #: images.
    copies: Literal["similar", "identical"] = "similar"
    # Filled in here and kept in the plan, so that jobs need not list the folder again.
    listed: Listed | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_folder_is_listed(cls, given: Any) -> Any:
        """Lists `folder`, which overrides a `name` that an extended study file may have set."""
        if not isinstance(given, dict) or not given.get("folder") or "listed" in given:
            return given
        if not isinstance(given["folder"], str | Path):  # YAML has read `007` as 7
            raise ValueError('`folder` should be text; put a number in "quotes"')
        folder = expanded(given["folder"])
        layout = Layout.model_validate({k: given[k] for k in Layout.model_fields if k in given})
        if layout.splits is not None and "train" not in layout.splits:
            raise ValueError("`splits` needs `train`")
        try:
            found = layout.survey_of(folder)
        except StylebenchError as error:
            raise (ValueError if folder.exists() else FolderIsAway)(str(error)) from None
        listed = Listed(
            title=printable(folder.resolve().name),
            classes=len({item.label for item in found.items if item.split == "train"}),
            images=Counter(item.split for item in found.items),
            sources=tuple(sorted({x.domain for x in found.items if x.split == "train"} - {""})),
            class_sizes=_class_sizes(found),
        )
        return given | {"name": OWN, "folder": folder, "listed": listed}

    @model_validator(mode="after")
    def _has_its_source(self) -> Self:
        if self.name == OWN and not self.folder:
            raise ValueError("`folder` should give the path of your images")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("`range` is [black, white], and white should be the greater")
        changed = [k for k in OWN_KEYS if getattr(self, k) != DataSettings.model_fields[k].default]
        if changed and not self.folder:
            raise ValueError(f"`{changed[0]}` is for a `folder` of your own images")
        return self

    @property
    def title(self) -> str:
        return self.listed.title if self.listed else self.name

    def survey(self) -> Survey:
        assert self.folder
        return self.survey_of(self.folder)

    @property
    def named_tests(self) -> list[str]:
        """The target domains and other test sets that a folder has besides `test` and `val`."""
        return sorted(self.listed.images.keys() - SPLITS.keys()) if self.listed else []

    @property
    def means(self) -> list[str]:
        """What tables and claims may name as a split, although it has no images of its own."""
        return [TARGET_MEAN] if self.named_tests[1:] else []

    @property
    def headline_split(self) -> str:
        """The split that stands for this data: its shift, where it has one."""
        return next(iter(self.means or self.named_tests), "test")

    @property
    def named_images(self) -> int:
        """How many images of the named test sets are used."""
        if not self.listed:
            return 0
        sizes = (self.listed.images[name] for name in self.named_tests)
        return sum(min(size, self.listed.classes * (self.test_per_class or size)) for size in sizes)

    @property
    def tested_last(self) -> list[str]:
        """The test sets that are too large to test after every epoch, and so have no curves."""
        return self.named_tests if self.named_images > self.extent.train else []

    @property
    def has_unequal_classes(self) -> bool:
        sizes = self.listed.class_sizes if self.listed else {}
        return any(largest >= UNEQUAL * smallest for smallest, largest in sizes.values())

    @property
    def whole(self) -> Extent:
        if not self.listed:
            return EXTENTS[self.name]
        images = self.listed.images
        held_out = 0 if "test" in images else max(1, round(self.test_share * images["train"]))
        train, test = images["train"] - held_out, images.get("test", held_out)
        test += sum(images[name] for name in self.named_tests)
        return Extent(self.size, self.listed.classes, train, test, 1, 0)

    @property
    def extent(self) -> Extent:
        """The sizes of the subset that the study uses."""
        whole = self.whole
        named = sum(self.listed.images[name] for name in self.named_tests) if self.listed else 0
        test = min(whole.test - named, whole.classes * (self.test_per_class or whole.test))
        return whole._replace(
            train=min(whole.train, whole.classes * (self.train_per_class or whole.train)),
            test=test + self.named_images,
        )

    @property
    def streamed(self) -> bool:
        extent = self.extent
        is_large = (extent.train + extent.test) * 3 * extent.side**2 > MAX_BYTES_IN_MEMORY
        return self.name == "imagenet" or (self.name == OWN and (self.stream or is_large))

    def test_splits(self, data_dir: Path) -> list[str]:
        if self.listed:
            return in_order({"test", *self.listed.images} - {"train"})
        return test_splits(data_dir, self.name)
