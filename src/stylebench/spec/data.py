"""Which data set a study uses, and how much of it."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import EXTENTS, IMAGE_SETS, Extent
from stylebench.sources.data_dir import test_splits
from stylebench.sources.listing import printable
from stylebench.sources.survey import survey
from stylebench.spec.base import Count, Number, Settings, Share, Side, UserPath, Whole, expanded

# Unlabelled images, which lend their styles or train the decoder.
PICTURE_SETS = ("paintings", "photos", *(name for name in IMAGE_SETS if name not in EXTENTS))
# These are the user's own, and can't be downloaded.
FolderName = Literal["imagenet", "paintings", "photos", "caltech256_train"]


OWN = "folder"
OWN_KEYS: tuple[str, ...] = ("folder", "size", "label", "test_share", "split_seed", "stream")
OWN_KEYS += ("splits", "fit", "range", "copies")
TEST_SHARE = 0.2
MOST_BYTES_IN_MEMORY = 2e9

Splits = dict[Literal["train", "val", "test"], str] | None
SPLITS: TypeAdapter[Splits] = TypeAdapter(Splits)


class Listed(Settings):
    """What a folder's listing shows. Its job may yet leave out some, such as damaged images."""

    title: str
    classes: int
    images: dict[str, int]  # by split


class DataSettings(Settings):
    name: Literal[*EXTENTS, "folder"]  # type: ignore[valid-type]
    train_per_class: Count | None = None
    test_per_class: Count | None = None
    folder: UserPath | None = None
    size: Annotated[Side, Field(le=1024)] = 64
    label: str | None = None
    test_share: Annotated[Share, Field(gt=0, lt=1)] = TEST_SHARE
    split_seed: Whole = 0
    stream: bool = False
    splits: Splits = None
    fit: Literal["crop", "pad", "stretch"] | None = None
    range: tuple[Number, Number] | None = None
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
        folder, splits = expanded(given["folder"]), SPLITS.validate_python(given.get("splits"))
        if splits is not None and "train" not in splits:
            raise ValueError("`splits` needs `train`")
        try:
            found = survey(folder, given.get("label"), splits)
        except StylebenchError as error:
            raise ValueError(str(error)) from None
        listed = Listed(
            title=printable(folder.resolve().name),
            classes=len({item.label for item in found.items if item.split == "train"}),
            images=Counter(item.split for item in found.items),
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

    @property
    def whole(self) -> Extent:
        if not self.listed:
            return EXTENTS[self.name]
        images = self.listed.images
        held_out = 0 if "test" in images else max(1, round(self.test_share * images["train"]))
        train, test = images["train"] - held_out, images.get("test", held_out)
        return Extent(self.size, self.listed.classes, train, test, 1, 0)

    @property
    def extent(self) -> Extent:
        """The sizes of the subset that the study uses."""
        whole = self.whole
        return whole._replace(
            train=min(whole.train, whole.classes * (self.train_per_class or whole.train)),
            test=min(whole.test, whole.classes * (self.test_per_class or whole.test)),
        )

    @property
    def streamed(self) -> bool:
        extent = self.extent
        is_large = (extent.train + extent.test) * 3 * extent.side**2 > MOST_BYTES_IN_MEMORY
        return self.name == "imagenet" or (self.name == OWN and (self.stream or is_large))

    def test_splits(self, data_dir: Path) -> list[str]:
        if self.listed:
            return ["test", *["val"] * ("val" in self.listed.images)]
        return test_splits(data_dir, self.name)
