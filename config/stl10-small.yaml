# STDA-inf (Hong, Zou and Ma, ICIC 2021) on the real STL-10, reduced for a laptop: a small network,
# 30 epochs, half of the test images, and the shipped stylizer. Its numbers are not comparable with
# the published ones beside them. results/_measured/README.md says where the ten paintings
# come from.
seeds: [0, 1, 2]

data: {name: stl10, test_per_class: 400}

model:
  name: stridenet

training:
  epochs: 30
  batch_size: 128
  optimiser: adam
  learning_rate: 2e-3

style:
  weights: shipped
  out_of_data: [paintings] # in data/paintings

evaluate: [fgsm]
# The authors' 0.004, 0.016 and 0.030 are on a scale of -1 to 1, and so come to these.
fgsm: {epsilons: [0.002, 0.008, 0.015]}
fusion: {rounds: [1, 3]}

experiments:
  plain:
    training: {crop_padding: 0, flip: false}
    methods:
      baseline: {}
      in_random_100: &in_data {stda: {bank: {size: 100}}}
      out_random_10: {stda: {bank: {source: out_of_data, size: 10}}}
  # With crop and flip.
  traditional:
    methods:
      baseline: {}
      in_random_100: *in_data

tables:
  stda-1:
    title: "STDA-inf Table 1, reduced: accuracy (%) on STL-10 after m rounds of fusion, with 10 out-of-data or 100 in-data styles."
    columns:
      Base test: {metric: top1}
      m = 1: {metric: fusion_top1_m1}
      m = 3: {metric: fusion_top1_m3}
    rows:
      Plain, baseline: {experiment: plain, method: baseline, published: 60.17 - -}
      Plain, out random: {experiment: plain, method: out_random_10, published: 67.18 71.08 71.63}
      Plain, in random: {experiment: plain, method: in_random_100, published: 68.95 71.73 71.89}
      Traditional, baseline: {experiment: traditional, method: baseline, published: 78.13 - -}
      Traditional, in random: {experiment: traditional, method: in_random_100, published: 82.26 83.43 83.70}

  stda-5:
    title: "STDA-inf Table 5, reduced: accuracy (%) on STL-10 under FGSM. ε is in pixel units, and half of what the paper states."
    experiment: traditional
    columns:
      ε = 0: {metric: top1}
      ε = 0.002: {metric: fgsm_top1_eps0.51}
      ε = 0.008: {metric: fgsm_top1_eps2.04}
      ε = 0.015: {metric: fgsm_top1_eps3.825}
    rows:
      Baseline: {experiment: plain, method: baseline, published: 60.91 25.28 1.90 0.23}
      Traditional: {method: baseline, published: 78.13 57.50 16.34 7.00}
      In random: {method: in_random_100, published: 83.15 62.10 17.76 9.06}

  fusion-control:
    title: "Fusion beside its control: accuracy (%) with m stylised, or m cropped and flipped, views of each test image. Both networks trained with crop and flip."
    experiment: traditional
    columns:
      Base test: {metric: top1}
      Fusion, m = 1: {metric: fusion_top1_m1}
      Fusion, m = 3: {metric: fusion_top1_m3}
      Crop and flip, m = 1: {metric: tta_top1_m1}
      Crop and flip, m = 3: {metric: tta_top1_m3}
    rows:
      Baseline: {method: baseline}
      In random: {method: in_random_100}

claims:
  In-data styles beat the baseline, without crop and flip:
    source: stda-1
    measure: &plain {experiment: plain, method: in_random_100}
    beats: [{method: baseline}]
  Out-of-data styles beat the baseline, without crop and flip:
    source: stda-1
    measure: &painted {experiment: plain, method: out_random_10}
    beats: [{method: baseline}]
  In-data beats out-of-data, without crop and flip:
    source: stda-1
    measure: *plain
    beats: [{method: out_random_10}]
  In-data styles beat the baseline, with crop and flip:
    source: stda-1
    measure: &traditional {experiment: traditional, method: in_random_100}
    beats: [{method: baseline}]
  Fusion of in-data styles beats the base test, without crop and flip:
    source: stda-1
    measure: {<<: *plain, metric: fusion_top1_m3}
    beats: [{metric: top1}]
  Fusion of out-of-data styles beats the base test, without crop and flip:
    source: stda-1
    measure: {<<: *painted, metric: fusion_top1_m3}
    beats: [{metric: top1}]
  Fusion of in-data styles beats the base test, with crop and flip:
    source: stda-1
    measure: &fused {<<: *traditional, metric: fusion_top1_m3}
    beats: [{metric: top1}]
  Fusion beats crop-and-flip test-time augmentation, at 4 forward passes each:
    source: STDA-inf's text; the control is ours
    measure: *fused
    beats: [{metric: tta_top1_m3}]
  In-data styles beat the baseline under the weakest FGSM, with crop and flip:
    source: stda-5
    measure: {<<: *traditional, metric: fgsm_top1_eps0.51}
    beats: [{method: baseline}]
