"""Sets the runs' results side by side: a measure's outcomes, with images down and seeds across."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stylebench.metrics.balance import BALANCED, class_weights
from stylebench.metrics.base import Epoch
from stylebench.plan.plan import Plan, Run
from stylebench.plan.prices import Prices
from stylebench.report.run_result import RunResult, TestImages, read_result
from stylebench.report.stats import Outcomes, equally_weighted, pooled, weighing
from stylebench.sources.domains import TARGET_MEAN
from stylebench.spec.declarations import Measure


class Scores:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.prices = plan, Prices(plan)
        self._results: dict[tuple[str, ...], RunResult] = {}

    def of(self, run: Run) -> RunResult:
        """Returns the run's result, which is read once."""
        if (key := (run.experiment, run.method, *run.steps.values())) not in self._results:
            self._results[key] = read_result(self.plan, run)
        return self._results[key]

    def outcomes(self, measure: Measure, epoch: Epoch = "last") -> Outcomes:
        if measure.split == TARGET_MEAN:
            targets = self.plan.study.experiments[measure.experiment].data.named_tests
            return equally_weighted(
                [self.outcomes(measure._replace(split=t), epoch) for t in targets]
            )
        outcomes = self.by_image(measure, epoch)
        if measure.metric in BALANCED and len(outcomes):
            labels = np.array(self._images_of(measure).splits[measure.split].labels)
            outcomes = weighing(outcomes, class_weights(labels).max())
        return self._pooled(measure, outcomes)

    def by_image(self, measure: Measure, epoch: Epoch = "last") -> Outcomes:
        frame = pd.DataFrame(
            {
                run.seed: row["outcomes"]
                for run in self.plan.runs_of(measure)
                for row in self.of(run).rows(self.plan.evaluation_of(measure), epoch).metrics
                if (row["metric"], row["split"]) == (measure.metric, measure.split)
            }
        )
        # Two measures are paired by image where this name is the same.
        data = self.plan.study.experiments[measure.experiment].data
        return frame.rename_axis(f"{data.model_dump_json()} {measure.split}")

    def outcomes_by_class(self, measure: Measure) -> Iterator[tuple[str, Outcomes]]:
        if not (outcomes := self.by_image(measure)).empty:
            classes, splits = self._images_of(measure)
            for label, of_class in outcomes.groupby(np.array(splits[measure.split].labels)):
                yield classes[int(str(label))], self._pooled(measure, of_class)

    def _pooled(self, measure: Measure, outcomes: Outcomes) -> Outcomes:
        if len(outcomes) < 2:
            return outcomes
        groups = self._images_of(measure).splits[measure.split].copies
        return pooled(outcomes, np.array(groups)[outcomes.index]) if groups else outcomes

    def _images_of(self, measure: Measure) -> TestImages:
        runs = self.plan.runs_of(measure)
        return self.of(next(run for run in runs if self.plan.has_provenance(run.train))).images
