localrules:
    normalise_encoder,
    convert_adain,
    import_stylizer,
    choose_bank,


# These go first: half of a study waits for them, and missing weights should fail early.
use rule prepare_data as normalise_encoder with:
    output:
        step_output("encoder"),
    priority: 1


use rule pack_images as pretrain_decoder with:
    output:
        step_output("decoder"),
    priority: 1


use rule prepare_data as convert_adain with:
    output:
        step_output("adain"),
    priority: 1


use rule prepare_data as import_stylizer with:
    output:
        step_output("imported"),
    priority: 1


use rule pack_images as assemble_stylizer with:
    output:
        step_output("stylizer"),
    priority: 1


use rule pack_images as distil_stylizer with:
    output:
        step_output("student"),
    priority: 1


use rule pack_images as class_distances with:
    output:
        step_output("distances"),


use rule pack_images as training_losses with:
    output:
        step_output("losses"),


use rule prepare_data as choose_bank with:
    output:
        step_output("bank"),
