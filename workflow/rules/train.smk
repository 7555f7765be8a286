use rule pack_images as train with:
    output:
        step_output("train"),
