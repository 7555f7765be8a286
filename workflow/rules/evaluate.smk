use rule prepare_data as evaluate_clean with:
    output:
        step_output("clean"),


use rule prepare_data as evaluate_fgsm with:
    output:
        step_output("fgsm"),


use rule prepare_data as stylise_test_images with:
    output:
        step_output("stylised"),


use rule prepare_data as evaluate_fusion with:
    output:
        step_output("fusion"),
