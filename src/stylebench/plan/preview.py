"""The plan for a command that only looks: it says what a start would mend, and mends nothing."""

import logging

from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan
from stylebench.plan.upgrade import Resolver
from stylebench.spec.study import Study
from stylebench.store.repair import damaged_files

log = logging.getLogger(__name__)


def preview(study: Study, may_be_blocked: bool = False) -> Plan:
    plan = plan_study(study, resolver := Resolver(), may_be_blocked=may_be_blocked)
    plan.damaged = damaged_files(plan.steps)
    for file in plan.damaged.values():
        log.warning("%s is damaged, so the next start makes its step again.", file)
    if resolver.unread:
        log.warning(
            "The next start reads the images again. The runs of version 0.1.0, which are shown as "
            "due, stand if the images come out the same."
        )
    return plan
