"""Readies the store for a study's jobs. Planning alone changes nothing in it."""

import logging
import os
import subprocess

from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan
from stylebench.plan.upgrade import Resolver
from stylebench.runner.command import job_command
from stylebench.spec.study import Study
from stylebench.store.aliases import Aliases
from stylebench.store.content import save_digests
from stylebench.store.repair import repair

MAX_READING_THREADS = 8

log = logging.getLogger(__name__)


def open_store(study: Study, imports: bool = True, may_be_blocked: bool = False) -> Plan:
    """Returns `plan_study`'s plan, with earlier releases' steps carried over and damage mended."""
    Aliases.repair()
    try:
        plan = plan_study(study, resolver := Resolver(), imports, may_be_blocked)
    finally:
        save_digests()
    if resolver.unread:
        log.warning("Reading the images again, to see whether the earlier runs still hold.")
        threads = min(MAX_READING_THREADS, os.cpu_count() or 1)
        job = job_command(plan.save(plan.snapshot))
        subprocess.run([*job, ",".join(resolver.unread), f"--threads={threads}"])
        plan = plan_study(study, resolver := Resolver(), imports, may_be_blocked)
    if resolver.upgraded:
        log.warning("%d step(s) of an earlier release are carried over.", len(resolver.upgraded))
    resolver.save()
    repair(plan.steps)
    return plan
