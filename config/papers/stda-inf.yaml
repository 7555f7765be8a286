# The results of STDA-inf (Hong, Zou and Ma, ICIC 2021). `published` is as printed there.
# "Traditional" augmentation is crop and flip: `stl10` has it, and `stl10_plain` does not.
tables:
  stda-1:
    title: "STDA-inf Table 1: accuracy (%) on STL-10 after m rounds of fusion, with 10 out-of-data or 100 in-data styles."
    columns:
      Base test: {metric: top1}
      m = 1: {metric: fusion_top1_m1}
      m = 3: {metric: fusion_top1_m3}
      m = 10: {metric: fusion_top1_m10}
      m = 15: {metric: fusion_top1_m15}
    rows:
      Plain, baseline: {experiment: stl10_plain, method: baseline, published: 60.17 - - - -}
      Plain, out random: {experiment: stl10_plain, method: out_random_10, published: 67.18 71.08 71.63 72.31 72.54}
      Plain, in random: {experiment: stl10_plain, method: in_random_100, published: 68.95 71.73 71.89 72.83 72.88}
      Plain, in min-loss: {experiment: stl10_plain, method: in_min_loss_100, published: 68.48 71.05 72.09 72.85 72.94}
      Plain, in max-loss: {experiment: stl10_plain, method: in_max_loss_100, published: 70.33 71.90 72.79 73.89 74.05}
      Traditional, baseline: {experiment: stl10, method: baseline, published: 78.13 - - - -}
      Traditional, out random: {experiment: stl10, method: out_random_10, published: 79.56 81.76 81.84 81.88 81.89}
      Traditional, in random: {experiment: stl10, method: in_random_100, published: 82.26 83.43 83.70 83.78 83.69}
      Traditional, in min-loss: {experiment: stl10, method: in_min_loss_100, published: 81.42 81.75 81.95 82.03 82.14}
      Traditional, in max-loss: {experiment: stl10, method: in_max_loss_100, published: 81.54 82.04 82.31 82.41 82.59}

  stda-2:
    title: "STDA-inf Table 2: accuracy (%) on STL-10 of combined augmentations; style is 100 random in-data styles."
    columns:
      Plain: {experiment: stl10_plain}
      Plain + style: {experiment: stl10_plain}
      Traditional: {experiment: stl10}
      Traditional + style: {experiment: stl10}
    rows:
      Baseline: {method: baseline, published: 60.17 - 78.13 -}
      Mixup: {method: [mixup, style_mixup, mixup, style_mixup], published: 63.74 68.98 81.14 83.34}
      Cutout: {method: [cutout, style_cutout, cutout, style_cutout], published: 61.10 71.45 80.13 82.06}
      CutMix: {method: [cutmix, style_cutmix, cutmix, style_cutmix], published: 63.39 71.21 80.90 83.63}
      Manifold Mixup:
        method: [manifold_mixup, style_manifold_mixup, manifold_mixup, style_manifold_mixup]
        published: 60.10 68.35 76.45 77.21
        incomparable: &mislabelled the authors' Manifold Mixup gives unmixed images mixed labels
      Style: {method: in_random_100, published: 68.95 - 82.26 -}

  stda-3:
    title: "STDA-inf Table 3: accuracy (%) on STL-10 without traditional augmentation, by the number of styles."
    experiment: stl10_plain
    columns: {10 styles: {}, 30 styles: {}, 100 styles: {}}
    rows:
      Out random: {method: [out_random_10, out_random_30, out_random_100], published: 67.18 66.98 66.29}
      In random: {method: [in_random_10, in_random_30, in_random_100], published: 69.23 69.30 68.95}
      In min-loss: {method: [in_min_loss_10, in_min_loss_30, in_min_loss_100], published: 67.19 67.48 68.48}
      In max-loss: {method: [in_max_loss_10, in_max_loss_30, in_max_loss_100], published: 69.63 70.75 70.33}
    caption:
      Baseline: {method: baseline, published: "60.17"}

  stda-4:
    title: "STDA-inf Table 4: accuracy (%) on STL-10's test images, each stylised once. The mixed styles are new to every model."
    experiment: stl10
    columns:
      Original: {metric: top1}
      Out styles: {metric: styled_out_top1}
      In styles: {metric: styled_in_top1}
      Mixed styles: {metric: styled_mixed_top1}
    rows:
      Base: {method: baseline, published: 78.13 19.71 23.86 16.84}
      Out: {method: out_random_10, published: 80.79 62.60 46.81 36.58}
      In: {method: in_random_100, published: 82.06 55.05 61.89 46.45}

  stda-5:
    title: "STDA-inf Table 5: accuracy (%) on STL-10 under FGSM. Our ε is in pixel units; the authors' came to half of it."
    experiment: stl10
    columns:
      ε = 0: {metric: top1}
      ε = 0.004: {metric: fgsm_top1_eps1.02}
      ε = 0.016: {metric: fgsm_top1_eps4.08}
      ε = 0.030: {metric: fgsm_top1_eps7.65}
    rows:
      Baseline: {experiment: stl10_plain, method: baseline, published: 60.91 25.28 1.90 0.23}
      Traditional: {method: baseline, published: 78.13 57.50 16.34 7.00}
      Mixup: {method: mixup, published: 81.14 57.20 24.43 17.19}
      Cutout: {method: cutout, published: 80.13 56.56 13.71 6.39}
      CutMix: {method: cutmix, published: 80.90 54.74 24.81 20.10}
      Manifold Mixup:
        method: manifold_mixup
        published: 76.45 54.15 17.64 10.93
        incomparable: *mislabelled
      Out random: {method: out_random_10, published: 80.79 60.14 15.68 6.15}
      In random: {method: in_random_100, published: 83.15 62.10 17.76 9.06}
      In min-loss: {method: in_min_loss_100, published: 81.53 58.40 16.26 7.68}
      In max-loss: {method: in_max_loss_100, published: 81.74 59.51 15.14 6.35}

  stda-6:
    title: "STDA-inf Table 6: time on STL-10. Training times after the first are additions to it; the last test has one round of fusion. The paper trained on two Tesla P100s."
    columns:
      Base: {experiment: stl10_plain, method: baseline}
      With traditional: {experiment: stl10, method: baseline}
      With style: {experiment: stl10_plain, method: in_random_100}
    rows:
      Training time (h):
        metric: train_hours
        minus: [null, {experiment: stl10_plain}, {method: baseline}]
        published: 1.30 +0.03 +0.30
      Inference time (s): {metric: [test_seconds, null, fusion_seconds], published: 82 - 120}

  stda-7:
    title: "STDA-inf Table 7: accuracy (%) on Caltech-256, by the number of styles."
    experiment: caltech256
    columns: {10 styles: {}, 100 styles: {}, 250 styles: {}, 771 styles: {}}
    rows:
      Out random:
        method: [out_random_10, out_random_100, out_random_250, out_random_771]
        published: 61.48 63.17 62.74 63.13
      In random:
        method: [in_random_10, in_random_100, in_random_250, in_random_771]
        published: 61.63 64.44 63.65 63.98
    caption:
      Baseline: {method: baseline, published: "60.86"}

  stda-8:
    title: "STDA-inf Table 8: accuracy (%) on Caltech-256 after m rounds of fusion, with 100 styles and the longer schedule."
    experiment: caltech256_long
    columns:
      Base test: {metric: top1}
      m = 1: {metric: fusion_top1_m1}
      m = 5: {metric: fusion_top1_m5}
      m = 10: {metric: fusion_top1_m10}
      m = 15: {metric: fusion_top1_m15}
    rows:
      Out random: {method: out_random_100, published: 63.36 64.31 64.79 64.79 64.75}
      In random: {method: in_random_100, published: 64.92 65.79 66.18 66.35 66.41}
    caption:
      Baseline: {experiment: caltech256, method: baseline, published: "60.85"}

figures:
  stda-2:
    title: "STDA-inf Figure 2: one image in in-data and out-of-data styles, through AdaIN."
    draw: bank_styles
    experiments: [stl10]
  stda-3:
    title: "STDA-inf Figure 3: accuracy during training on STL-10."
    draw: accuracy_curves
    experiments: [stl10]
    runs:
      plain: {experiment: stl10_plain, method: baseline}
      out random: {experiment: stl10_plain, method: out_random_10}
      in random: {experiment: stl10_plain, method: in_random_100}
      traditional: {method: baseline}
      traditional + out random: {method: out_random_10}
      traditional + in random: {method: in_random_100}
  stda-4:
    title: "STDA-inf Figure 4: fusion's rounds m and weight β on STL-10, with 100 in-data styles. The dotted line is the base test."
    draw: fusion_search
    experiments: [stl10]
    runs:
      in random: {method: in_random_100}

claims:
  Style training beats the baseline on STL-10:
    source: stda-1
    measure: &in_data {experiment: stl10, method: in_random_100}
    beats: [{method: baseline}]
  In-data beats out-of-data on STL-10:
    source: stda-1
    measure: *in_data
    beats: [{method: out_random_10}]
  In-data beats out-of-data on STL-10, with 10 styles each and no traditional augmentation:
    source: stda-3
    measure: {experiment: stl10_plain, method: in_random_10}
    beats: [{method: out_random_10}]
  Fusion beats the base test on STL-10:
    source: stda-1
    measure: &fused {<<: *in_data, metric: fusion_top1_m15}
    beats: [{metric: top1}]
  Fusion beats crop-and-flip test-time augmentation, at 16 forward passes each:
    source: STDA-inf's text; the control is ours
    measure: *fused
    beats: [{metric: tta_top1_m15}]
  Fusion with one class's styles a round beats fusion with any, at 3 rounds:
    source: STDA-inf Figure 4
    measure: {<<: *in_data, metric: fusion_by_class_top1_m3}
    beats: [{metric: fusion_top1_m3}]
  Style alone beats Mixup, Cutout, CutMix and Manifold Mixup:
    source: stda-2
    measure: *in_data
    beats: [{method: mixup}, {method: cutout}, {method: cutmix}, {method: manifold_mixup}]
  Style adds to Mixup:
    source: stda-2
    measure: {experiment: stl10, method: style_mixup}
    beats: [{method: mixup}]
  Style adds to Cutout:
    source: stda-2
    measure: {experiment: stl10, method: style_cutout}
    beats: [{method: cutout}]
  Style adds to CutMix:
    source: stda-2
    measure: {experiment: stl10, method: style_cutmix}
    beats: [{method: cutmix}]
  In-data training is the most robust to unseen styles:
    source: stda-4
    measure: {<<: *in_data, metric: styled_mixed_top1}
    beats: [{method: baseline}, {method: out_random_10}]
  In-data beats out-of-data under FGSM at ε = 0.004:
    source: stda-5
    measure: {<<: *in_data, metric: fgsm_top1_eps1.02}
    beats: [{method: out_random_10}]
  Training with styles of any class beats styles of the same class:
    source: STDA-inf's text
    measure: *in_data
    beats: [{method: in_same_class}]
  Online beats offline:
    source: STDA-inf's text
    measure: *in_data
    beats: [{method: in_offline}]
  Style training beats the baseline on Caltech-256:
    source: stda-7
    measure: {experiment: caltech256, method: in_random_100}
    beats: [{method: baseline}]
  In-data beats out-of-data on Caltech-256:
    source: stda-8
    measure: {experiment: caltech256_long, method: in_random_100}
    beats: [{method: out_random_100}]
  Fusion beats the base test on Caltech-256:
    source: stda-8
    measure: {experiment: caltech256_long, method: in_random_100, metric: fusion_top1_m15}
    beats: [{metric: top1}]
