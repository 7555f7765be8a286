"""What sets each kind of step apart. `stylebench.steps.<kind>` runs it."""

from typing import NamedTuple


class Kind(NamedTuple):
    is_resumable: bool = False  # it writes checkpoints, and can stop at one
    reads_images: bool = False  # from outside the store; its label names the image set
    is_judged: bool = False  # it checks a decoder, with the judge's weights
    stores_test_images: bool = False  # altered ones, which may take much disk
    reported: tuple[str, ...] = ()  # the findings that reports read, which a run file must hold
    memory_advice: str = "Lower data.size or model.width."


_LOWER_SIZE = "Lower style.size."
_NO_GRAPH = "Setting training.compile to false saves the memory of a CUDA graph."
# Any other kind, such as an evaluation, has the defaults.
_KINDS = {
    "data": Kind(reads_images=True, reported=("train",)),
    "packed": Kind(reads_images=True, reported=("train", "test")),
    "folder": Kind(reads_images=True, reported=("train", "test")),
    "encoder": Kind(memory_advice=_LOWER_SIZE),
    "decoder": Kind(
        is_resumable=True,
        is_judged=True,
        memory_advice=f"Lower style.decoder.batch_size or style.decoder.crop. {_NO_GRAPH}",
    ),
    "adain": Kind(is_judged=True),
    "imported": Kind(is_judged=True),
    "stylizer": Kind(is_judged=True, memory_advice=_LOWER_SIZE),
    "student": Kind(
        reported=("student_db", "cropped_db"),
        memory_advice="Lower style.student.batch_size or style.size.",
    ),
    "distances": Kind(memory_advice=_LOWER_SIZE),
    "train": Kind(
        is_resumable=True,
        memory_advice="Lower training.batch_size (with training.phases, each phase's), or spread "
        f"it over more `gpus`. {_NO_GRAPH}",
    ),
    "stylised": Kind(stores_test_images=True, memory_advice=_LOWER_SIZE),
    "corrupted": Kind(stores_test_images=True),
    "timing": Kind(reported=("test_seconds", "fusion_seconds")),
}


def traits_of(kind: str) -> Kind:
    return _KINDS.get(kind, Kind())
