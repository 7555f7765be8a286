# These two go first: half of a study waits for them, and missing weights should fail early.
use rule prepare_data as normalise_encoder with:
    output:
        step_output("encoder"),
    priority: 1


use rule prepare_data as pretrain_decoder with:
    output:
        step_output("decoder"),
    priority: 1


use rule prepare_data as class_distances with:
    output:
        step_output("distances"),


use rule prepare_data as choose_bank with:
    output:
        step_output("bank"),
