# The results of StyleMix (Hong, Choi and Kim, CVPR 2021). `published` is as printed there.
tables:
  stylemix-3:
    title: "StyleMix Table 3: error (%) on CIFAR-100, with PyramidNet-200 unless another is named."
    experiment: cifar100
    errors: true
    columns: &errors
      Top-1 error: {metric: top1}
      Top-5 error: {metric: top5}
    rows:
      GridMix (WRN28-4):
        experiment: cifar100_wrn28-4
        method: gridmix
        published: 18.51 -
        incomparable: GridMix and its recipe are our reconstruction
      Puzzle Mix (WRN28-10): {experiment: cifar100_wrn28-10, method: puzzlemix, published: 15.95 3.92}
      Puzzle Mix, half (WRN28-10): {experiment: cifar100_wrn28-10_half, method: puzzlemix, published: 16.23 3.90}
      Baseline: {method: baseline, published: 16.45 3.69}
      RandAugment (N=1, M=2): {method: randaugment, published: 15.86 3.32}
      Cutout: {method: cutout, published: 16.53 3.65}
      Mixup: {method: mixup, published: 15.63 3.99}
      Manifold Mixup: {method: manifold_mixup, published: 16.14 4.07}
      CutMix: {method: cutmix, published: 14.47 2.97}
      StyleMix: {method: stylemix, published: 16.37 3.69}
      StyleCutMix: {method: stylecutmix, published: 14.61 2.95}
      StyleCutMix (auto-γ): {method: auto, published: 14.17 2.66}

  stylemix-4:
    title: "StyleMix Table 4: error (%) on CIFAR-10, with PyramidNet-200."
    experiment: cifar10
    errors: true
    columns:
      Top-1 error: {metric: top1}
    rows:
      Baseline: {method: baseline, published: "3.85"}
      RandAugment (N=3, M=4): {method: randaugment, published: "3.44"}
      Cutout: {method: cutout, published: "3.10"}
      Mixup: {method: mixup, published: "3.09"}
      Manifold Mixup: {method: manifold_mixup, published: "3.15"}
      CutMix: {method: cutmix, published: "2.88"}
      StyleMix: {method: stylemix, published: "3.56"}
      StyleCutMix: {method: stylecutmix, published: "2.79"}
      StyleCutMix (auto-γ): {method: auto, published: "2.55"}

  stylemix-5:
    title: "StyleMix Table 5: error (%) on ImageNet, with ResNet-50."
    experiment: imagenet
    errors: true
    columns: *errors
    rows:
      Vanilla: {method: baseline, published: 24.31 7.34}
      Input Mixup: {method: mixup, published: 22.99 6.48}
      Manifold Mixup: {method: manifold_mixup, published: 23.15 6.50}
      CutMix: {method: cutmix, published: 22.92 6.55}
      AugMix: {method: augmix, published: 23.25 6.70}
      Puzzle Mix: {method: puzzlemix, published: 22.49 6.24}
      StyleMix: {method: stylemix, published: 24.06 7.09}
      StyleCutMix: {method: stylecutmix, published: 23.42 6.75}
      StyleCutMix (auto-γ): {method: auto, published: 22.71 6.36}

  stylemix-6:
    title: "StyleMix Table 6: top-1 error (%) on CIFAR-100 under FGSM, with ε in grey levels of 255."
    experiment: cifar100
    errors: true
    columns:
      FGSM (1): {metric: fgsm_top1_eps1}
      FGSM (2): {metric: fgsm_top1_eps2}
      FGSM (4): {metric: fgsm_top1_eps4}
    rows:
      Baseline: {method: baseline, published: 63.68 74.70 80.39}
      Cutout: {method: cutout, published: 67.35 76.45 83.38}
      CutMix: {method: cutmix, published: 58.33 66.89 75.49}
      StyleMix: {method: stylemix, published: 60.97 74.31 81.99}
      StyleCutMix: {method: stylecutmix, published: 58.09 65.88 73.46}
      StyleCutMix (auto-γ): {method: auto, published: 58.81 66.15 74.72}

  stylemix-7:
    title: "StyleMix Table 7: error (%) on CIFAR-100 by the δ of Eq. 16."
    experiment: cifar100
    errors: true
    columns: *errors
    rows:
      StyleCutMix: {method: stylecutmix, published: 14.61 2.95}
      auto-γ, δ = 1.5: {method: auto_delta_1.5, published: 14.35 2.98}
      auto-γ, δ = 2.0: {method: auto_delta_2, published: 14.52 3.00}
      auto-γ, δ = 3.0: {method: auto, published: 14.17 2.66}
      auto-γ, δ = 4.0: {method: auto_delta_4, published: 14.42 2.93}

  stylemix-8:
    title: "StyleMix Table 8: error (%) on CIFAR-100 by the content label's weight r in Eq. 12."
    experiment: cifar100
    errors: true
    columns: *errors
    rows:
      auto-γ, r = 0.3: {method: auto_r_0.3, published: 15.01 3.18}
      auto-γ, r = 0.5: {method: auto_r_0.5, published: 14.77 3.00}
      auto-γ, r = 0.7: {method: auto, published: 14.17 2.66}
      auto-γ, r = 1.0: {method: auto_r_1, published: 14.96 2.97}

figures:
  stylemix-1:
    title: "StyleMix Figure 1: four ways to mix. StyleMix has r_c = 0.8 and r_s = 0.2, StyleCutMix γ = 0.2."
    draw: methods
    experiments: &large_images [imagenet, stl10]
  stylemix-2:
    title: "StyleMix Figure 2: g(fij) has the content of xi and the style of xj."
    draw: feature_maps
    experiments: *large_images
  stylemix-3:
    title: "StyleMix Figure 3: x1's share of the content (r_c) and of the style (r_s)."
    draw: content_style_grid
    experiments: *large_images
  stylemix-4:
    title: "StyleMix Figure 4: the free parameter t, at r_c = r_s = 0.5."
    draw: t_sweep
    experiments: *large_images
  stylemix-5:
    title: "StyleMix Figure 5: StyleCutMix by γ, for classes with their nearest and their furthest in style."
    draw: gamma_sweep
    experiments: &many_classes [imagenet, cifar100]
  stylemix-6:
    title: "StyleMix Figure 6: StyleCutMix by γ and r_s. At γ = 1 it is CutMix."
    draw: gamma_style_grid
    experiments: *large_images
  stylemix-7:
    title: "StyleMix Figure 7: the five classes nearest in style, with their distance D."
    draw: nearest_classes
    experiments: *many_classes
  stylemix-8:
    title: "StyleMix Figure 8: full style mixing beside auto-γ, for the nearest and the furthest class."
    draw: auto_gamma
    experiments: *many_classes
  stylemix-9:
    title: "StyleMix Figure 9: Grad-CAM of the true class."
    draw: grad_cam
    experiments: *many_classes
    runs:
      StyleCutMix (auto-γ): {method: auto}
      CutMix: {method: cutmix}

claims:
  Auto-γ beats CutMix on CIFAR-100:
    source: stylemix-3
    measure: &auto {experiment: cifar100, method: auto}
    beats: [{method: cutmix}]
  Auto-γ in the authors' way, on standardised images, beats auto-γ in ours on CIFAR-100:
    source: ours
    measure: &authors {experiment: cifar100_authors, method: auto}
    beats: [{experiment: cifar100}]
  Auto-γ in the authors' way, on standardised images, beats CutMix on CIFAR-100:
    source: stylemix-3
    measure: *authors
    beats: [{experiment: cifar100, method: cutmix}]
  Auto-γ beats a random γ on CIFAR-100:
    source: stylemix-3
    measure: *auto
    beats: [{method: stylecutmix}]
  Auto-γ is the best method on CIFAR-100, leaving GridMix aside:
    source: stylemix-3
    measure: *auto
    beats:
      - {method: baseline}
      - {method: randaugment}
      - {method: cutout}
      - {method: mixup}
      - {method: manifold_mixup}
      - {method: cutmix}
      - {method: stylemix}
      - {method: stylecutmix}
      - {experiment: cifar100_wrn28-10, method: puzzlemix}
  StyleMix beats the baseline on CIFAR-100:
    source: stylemix-3
    measure: {experiment: cifar100, method: stylemix}
    beats: [{method: baseline}]
  Auto-γ beats CutMix on CIFAR-10:
    source: stylemix-4
    measure: {experiment: cifar10, method: auto}
    beats: [{method: cutmix}]
  StyleCutMix beats CutMix on CIFAR-10:
    source: stylemix-4
    measure: {experiment: cifar10, method: stylecutmix}
    beats: [{method: cutmix}]
  Auto-γ beats CutMix on ImageNet:
    source: stylemix-5
    measure: {experiment: imagenet, method: auto}
    beats: [{method: cutmix}]
  StyleCutMix resists FGSM best at ε = 1/255:
    source: stylemix-6
    measure: {experiment: cifar100, method: stylecutmix, metric: fgsm_top1_eps1}
    beats: &attacked [{method: baseline}, {method: cutout}, {method: cutmix}, {method: stylemix}, {method: auto}]
  StyleCutMix resists FGSM best at ε = 2/255:
    source: stylemix-6
    measure: {experiment: cifar100, method: stylecutmix, metric: fgsm_top1_eps2}
    beats: *attacked
  StyleCutMix resists FGSM best at ε = 4/255:
    source: stylemix-6
    measure: {experiment: cifar100, method: stylecutmix, metric: fgsm_top1_eps4}
    beats: *attacked
  δ = 3 is best on CIFAR-100:
    source: stylemix-7
    measure: *auto
    beats: [{method: auto_delta_1.5}, {method: auto_delta_2}, {method: auto_delta_4}]
  r = 0.7 is best on CIFAR-100:
    source: stylemix-8
    measure: *auto
    beats: [{method: auto_r_0.3}, {method: auto_r_0.5}, {method: auto_r_1}]
