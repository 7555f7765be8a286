"""Distils the exact stylizer, and keeps the student only if it is close enough."""

import logging

from torchvision.utils import save_image

from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Dataset
from stylebench.spec.style import StudentSettings
from stylebench.steps.job import Job, Stats
from stylebench.store.layout import SIDE_BY_SIDE
from stylebench.style.distillation import compare, distil, moments_of_all, refuse_unlike
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer, load_stylizer

MAX_JUDGED, SHOWN = 512, 12

log = logging.getLogger(__name__)


def run(job: Job) -> Stats:
    settings = StudentSettings(**job.settings["student"])
    teacher = load_stylizer(job.inputs["teacher"], job.device)
    images = Dataset.load(job.inputs["data"]).train.images
    assert isinstance(teacher, Stylizer)
    with seeded_weights(0):
        student = Student(teacher, moments_of_all(teacher, images), settings.width).to(job.device)
    held_out = min(MAX_JUDGED, len(images) // 10 + 2)
    for step, decibels in distil(student, images, settings, held_out):
        log.info("step %d/%d, %.1f dB", step, settings.steps, decibels)
    likeness, pictures = compare(student, images[:held_out])
    shown = pictures[:, :SHOWN]
    save_image(shown.flatten(0, 1), job.output.with_name(SIDE_BY_SIDE), nrow=shown.shape[1])
    refuse_unlike(likeness, settings.least_db)
    log.info("%.1f dB from the exact stylizer on %d unseen pairs", likeness.student_db, held_out)
    student.save(job.output)
    return likeness._asdict()
