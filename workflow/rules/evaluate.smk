use rule pack_images as evaluate_clean with:
    output:
        step_output("clean"),


use rule pack_images as evaluate_fgsm with:
    output:
        step_output("fgsm"),


use rule pack_images as evaluate_pgd with:
    output:
        step_output("pgd"),


use rule pack_images as stylise_test_images with:
    output:
        step_output("stylised"),


use rule pack_images as evaluate_fusion with:
    output:
        step_output("fusion"),


use rule pack_images as evaluate_tta with:
    output:
        step_output("tta"),


use rule pack_images as time_inference with:
    output:
        step_output("timing"),
