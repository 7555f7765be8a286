"""A run's settings, as MLflow and the report show them."""

from typing import Any

from stylebench.plan.plan import Plan, Run


def settings_of(plan: Plan, one: Run) -> dict[str, Any]:
    """With those of the steps that it was made from, such as the decoder's."""
    settings = dict(plan.steps[one.train].settings)
    settings["parts"] = dict(settings["parts"])
    inputs = {name: plan.steps[step] for name, step in plan.steps[one.train].inputs.items()}
    if "stylizer" in inputs:
        if inputs["stylizer"].kind == "student":
            inputs["student"] = inputs["stylizer"]
            inputs["stylizer"] = plan.steps[inputs["student"].inputs["teacher"]]
        parts = inputs["stylizer"].inputs
        inputs |= {name: plan.steps[parts[name]] for name in ("encoder", "decoder")}
    for name, step in inputs.items():
        given = dict(step.settings)
        settings[name] = {**given.pop(name, {}), **given}
    return settings
