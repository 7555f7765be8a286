use rule prepare_data as train with:
    output:
        step_output("train"),
