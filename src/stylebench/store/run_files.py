"""A finished run's measurements, without its weights, as one small file that can be passed on.

The file is xz-compressed: one line of JSON, and then each test split's outcomes as signed bytes, a
row for each image and a column for each of its metrics that has `images`.
"""

import json
import lzma
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from stylebench.errors import Damaged, StylebenchError
from stylebench.files import replacing
from stylebench.store.kinds import traits_of

SUFFIX, VERSION = ".run.xz", 1
MAX_BYTES, MAX_JSON_BYTES = 2**27, 2**24  # unpacked; ImageNet's runs come to under 2**23

Text = Annotated[str, Field(max_length=300, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Size = Annotated[float, Field(ge=0, le=1e12)]
Index = Annotated[int, Field(ge=0, lt=2**31)]
Checksum = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class MadeStep(Strict):
    """A step that the run was made from, or one of its own."""

    kind: Text
    label: Text
    settings: dict[str, Any]
    code: Text
    inputs: dict[Text, Index]  # earlier entries of `RunFile.steps`
    input_checksums: dict[Text, Checksum]  # of the data and the stylizer that it read
    stats: dict[Text, int | float | tuple[float, float] | Text]
    started: AwareDatetime
    seconds: Size
    hardware: Text
    threads: Index
    processes: Annotated[Index, Field(ge=1)]
    libraries: dict[Text, Text]
    commit: Text


class StoredMetric(Strict):
    epoch: Literal["last", "best"]  # our protocol, or the authors'
    split: Text
    name: Text
    value: Annotated[float, Field(ge=-100, le=100)]
    images: Index  # how many of the split's first images have an outcome; 0 for a plain number


class StoredEvaluation(Strict):
    step: Index
    scoring: Text  # the digest of its `score`
    metrics: list[StoredMetric]
    sweep: list[tuple[Text, Index, Size, Size]]  # split, rounds, beta, top-1


class SplitLabels(Strict):
    labels: Annotated[list[Index], Field(min_length=1)]
    copies: list[Index]  # for each of a user's images, a number that its duplicates share


class Header(Strict):
    version: Literal[1] = 1
    study: Text
    experiment: Text
    method: Text
    seed: Index
    kept: list[Text]  # the reasons given to `stylebench keep` for any of its steps
    listed: dict[str, Any] | None  # `data.listed`, for a machine that lacks the user's folder
    steps: Annotated[list[MadeStep], Field(max_length=500)]
    train: Index
    evaluations: dict[Text, StoredEvaluation]
    curves: Annotated[list[tuple[Index, Text, Text, Size]], Field(min_length=1)]
    classes: list[Annotated[str, Field(max_length=1000)]]
    splits: dict[Text, SplitLabels]
    # By epoch and split, the class that each of a user's images is taken for.
    predictions: dict[Literal["last", "best"], dict[Text, list[Index]]] = {}

    @model_validator(mode="after")
    def _refers_to_what_it_holds(self) -> Self:
        used = [self.train, *(scored.step for scored in self.evaluations.values())]
        is_ordered = all(i < n for n, step in enumerate(self.steps) for i in step.inputs.values())
        if max(used) >= len(self.steps) or not is_ordered:
            raise ValueError("it refers to a step that it does not hold")
        for split in self.splits.values():
            has_copies = len(split.copies) in (0, len(split.labels))
            if max(split.labels) >= len(self.classes) or not has_copies:
                raise ValueError("its labels do not fit its classes")
        for name, own in (pair for of in self.predictions.values() for pair in of.items()):
            is_whole = name in self.splits and len(own) == self.images(name)
            if not is_whole or max(own) >= len(self.classes):
                raise ValueError("its predictions do not fit its images")
        for step in self.steps:
            reported = traits_of(step.kind).reported
            if not all(isinstance(step.stats.get(key), int | float) for key in reported):
                raise ValueError(f"its {step.kind} step lacks what that measures")
        for metric in self.metrics():
            if metric.split not in self.splits or metric.images > self.images(metric.split):
                raise ValueError(f"{metric.name} does not fit its split")
        return self

    def metrics(self) -> Iterator[StoredMetric]:
        return (metric for scored in self.evaluations.values() for metric in scored.metrics)

    def images(self, split: str) -> int:
        return len(self.splits[split].labels)

    def columns(self, split: str) -> list[StoredMetric]:
        return [metric for metric in self.metrics() if metric.split == split and metric.images]


class RunFile(NamedTuple):
    header: Header
    # By epoch, split and metric: each image's outcome in points, rounded to a signed byte.
    outcomes: Mapping[tuple[str, str, str], bytes]

    def save(self, path: Path) -> None:
        content = self.header.model_dump_json().encode() + b"\n"
        for split in self.header.splits:
            # Image by image, since an image is mostly right under all metrics or under none.
            columns = self.header.columns(split)
            rows = bytearray(self.header.images(split) * len(columns))
            for index, metric in enumerate(columns):
                column = self.outcomes[metric.epoch, split, metric.name]
                rows[index : metric.images * len(columns) : len(columns)] = column
            content += rows
        with replacing(path) as partial:
            partial.write_bytes(lzma.compress(content))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Nothing in the file is run, and it is refused unless all of it is consistent."""
        try:
            text, _, rest = _unpacked(path).partition(b"\n")
            if len(text) > MAX_JSON_BYTES:
                raise ValueError("it is too large")
            if (version := dict(json.loads(text)).get("version", VERSION)) > VERSION:
                raise StylebenchError(f"it has format {version}; update stylebench")
            header = Header.model_validate_json(text)
            return cls(header, dict(_outcomes(header, rest)))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))[:80]
            raise Damaged(f"it is damaged ({where!r}: {problem['msg'][:200]})") from None
        except (OSError, lzma.LZMAError, ValueError, TypeError, RecursionError) as error:
            raise Damaged(f"it is damaged, or is no run file ({error})") from None


def _unpacked(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_JSON_BYTES:
        raise ValueError("it is too large, or is no plain file")
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=MAX_BYTES)
    content = decompressor.decompress(path.read_bytes(), MAX_BYTES)
    if not decompressor.eof:
        raise ValueError("it is too large" if len(content) == MAX_BYTES else "it is cut short")
    return content


def _outcomes(header: Header, content: bytes) -> Iterator[tuple[tuple[str, str, str], bytes]]:
    sizes = {split: header.images(split) * len(header.columns(split)) for split in header.splits}
    if sum(sizes.values()) != len(content):
        raise ValueError("its outcomes do not fit its metrics")
    for split, size in sizes.items():
        rows, content, columns = content[:size], content[size:], header.columns(split)
        for index, metric in enumerate(columns):
            column = rows[index :: len(columns)][: metric.images]
            counts = {(byte + 128) % 256 - 128: column.count(byte) for byte in set(column)}
            mean = sum(points * count for points, count in counts.items()) / metric.images
            if abs(mean - metric.value) > 0.5 or max(map(abs, counts)) > 100:
                raise ValueError(f"{metric.name} is not the mean of its outcomes")
            yield (metric.epoch, split, metric.name), column
