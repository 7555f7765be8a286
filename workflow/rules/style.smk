use rule prepare_data as normalise_encoder with:
    output:
        step_output("encoder"),


use rule prepare_data as pretrain_decoder with:
    output:
        step_output("decoder"),


use rule prepare_data as class_distances with:
    output:
        step_output("distances"),


use rule prepare_data as choose_bank with:
    output:
        step_output("bank"),
