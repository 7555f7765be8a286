# Each step's own rule matches it only while it is due, so forcing a finished one starts no job.
if FINISHED:

    rule finished_step:
        """Stand for a finished step. With no command, it removes and redoes nothing if forced."""
        input:
            no_inputs,
        output:
            "results/_store/{kind}/{name}/done",
        wildcard_constraints:
            kind=r"\w+",
            name=one_of(FINISHED),
        localrule: True
        message:
            STEP_MESSAGE
