# The papers' experiments, as published. A result counts as a reproduction only if its settings are
# these, so change them in your study file and not here.
# docs/explanation/departures.md gives each assumption.
recipes:
  cifar100: &cifar100
    data: {name: cifar100}
    model: &pyramidnet
      name: pyramidnet200
      mean: &cifar_mean [125.3/255, 123.0/255, 113.9/255]
      std: &cifar_std [63.0/255, 62.1/255, 66.7/255]
    training: &pyramidnet_training
      epochs: 300
      batch_size: 64
      learning_rate: 0.25
      warmup: 0
      steps: [[150/300, 0.1], [225/300, 0.1]]
      weight_decay: 1e-4
    style:
      <<: &adain
        encoder: {architecture: vgg19}
        depth: relu4_1
        images: [imagenet, caltech256]
        out_of_data: [paintings, dtd]
        decoder:
          steps: 160000
          batch_size: 8
          crop: 256
          learning_rate: 1e-4
          learning_rate_decay: 5e-5
          style_weight: 10
          pixel_weight: 0
          self_paired: 0
      size: 224
      distances: {median: 0.856, precision: mixed}
    methods:
      baseline: {}
      randaugment: {randaugment: {operations: 1, magnitude: 2}}
      cutout: {cutout: {size: 16}}
      mixup: {mixup: {alpha: 1}}
      manifold_mixup: {manifold_mixup: {alpha: 1}}
      cutmix: {cutmix: {p: 0.5}}
      stylemix: &stylemix {stylemix: {p: 0.2, alpha: 0.5, r: 0.7}}
      stylecutmix: &stylecutmix {stylecutmix: {p: 0.5, r: 0.7, gamma_alpha: 0.8}}
      auto: {stylecutmix_auto: {r: 0.7, delta: 3}}
      auto_delta_1.5: {stylecutmix_auto: {r: 0.7, delta: 1.5}}
      auto_delta_2: {stylecutmix_auto: {r: 0.7, delta: 2}}
      auto_delta_4: {stylecutmix_auto: {r: 0.7, delta: 4}}
      auto_r_0.3: {stylecutmix_auto: {r: 0.3, delta: 3}}
      auto_r_0.5: {stylecutmix_auto: {r: 0.5, delta: 3}}
      auto_r_1: {stylecutmix_auto: {r: 1, delta: 3}}
    fgsm: {epsilons: [1/255, 2/255, 4/255]}

  # Auto-γ on the authors' own stylizer input. config/paper.yaml says how to give it their distances
  # too; without that file, the distances are computed on standardised images, as theirs were.
  cifar100_authors:
    <<: *cifar100
    style: {<<: *adain, size: 224, distances: {median: 0.856, precision: mixed, standardised: true}}
    methods:
      auto: {stylecutmix_auto: {r: 0.7, delta: 3, standardised: true}}

  cifar100_wrn28-4:
    data: {name: cifar100}
    model: {name: wrn28-4, mean: *cifar_mean, std: *cifar_std}
    training: {<<: *pyramidnet_training, learning_rate: 0.1, weight_decay: 5e-4, batch_size: 128}
    methods:
      gridmix: {gridmix: {grid: 4, cell_weight: 0.15}}

  cifar100_wrn28-10: &puzzlemix
    data: {name: cifar100}
    model:
      name: wrn28-10
      variant: puzzlemix
      init: pytorch
      mean: [129.3/255, 124.1/255, 112.4/255]
      std: [68.2/255, 65.4/255, 70.4/255]
    training: &puzzlemix_training
      epochs: 400
      batch_size: 100
      learning_rate: 0.1
      warmup: 0
      steps: [[200/400, 0.1], [300/400, 0.1]]
      weight_decay: 1e-4
      crop_padding: 2
    methods:
      puzzlemix: {puzzlemix: {loss: binary, half_shown: full}}

  cifar100_wrn28-10_half:
    <<: *puzzlemix
    training:
      <<: *puzzlemix_training
      epochs: 200
      learning_rate: 0.2
      steps: [[120/200, 0.1], [170/200, 0.1]]

  cifar10:
    data: {name: cifar10}
    model: *pyramidnet
    training: *pyramidnet_training
    style: {<<: *adain, size: 224, distances: {median: 0.637, precision: mixed}}
    methods:
      baseline: {}
      randaugment: {randaugment: {operations: 3, magnitude: 4}}
      cutout: {cutout: {size: 16}}
      mixup: {mixup: {alpha: 1}}
      manifold_mixup: {manifold_mixup: {alpha: 1}}
      cutmix: {cutmix: {p: 0.5}}
      stylemix: *stylemix
      stylecutmix: *stylecutmix
      auto: {stylecutmix_auto: {r: 0.7, delta: 1}}

  imagenet:
    data: {name: imagenet}
    gpus: 4
    model:
      name: resnet50
      zero_residuals: true
      head_std: 0.01
      mean: &imagenet_mean [0.485, 0.456, 0.406]
      std: &imagenet_std [0.229, 0.224, 0.225]
    training:
      epochs: 100
      drop_last: true
      nesterov: false
      weight_decay: 1e-4
      decay_batch_norm: false
      crop_padding: 0
      phases:
        early:
          until: 15/100
          stored: 160
          crop: 128
          batch_size: 1024
          least_area: 0.08
          rates: [[0, 0.5], [8/100, 1.0], [15/100, 0.125]]
        middle:
          until: 40/100
          crop: 224
          batch_size: 448
          least_area: 0.087
          rates: [[15/100, 0.2], [40/100, 0.02]]
        late:
          until: 1
          crop: 224
          batch_size: 448
          least_area: 0.087
          rates: [[40/100, 0.02], [65/100, 0.002], [90/100, 2e-4], [1, 2e-5]]
    style: {<<: *adain, distances: {median: 0.856, precision: mixed}}
    methods:
      baseline: {}
      mixup: {mixup: {alpha: 0.2}}
      manifold_mixup: {manifold_mixup: {alpha: 1}}
      cutmix: {cutmix: {p: 1}}
      augmix: {augmix: {severity: 1}}
      puzzlemix:
        puzzlemix:
          beta: 1.5
          patch: cell
          clean_weight: 1
          clean_until: 40/100
          seam_pooling: 2
          half_shown: full
      stylemix: *stylemix
      stylecutmix: *stylecutmix
      auto: {stylecutmix_auto: {r: 0.8, delta: 0.5}}

  # With crop and flip, which the paper calls traditional augmentation.
  stl10:
    data: {name: stl10}
    model: &stl_resnet
      name: resnet50
      stem: stl
      init: pytorch
      mean: [0.5, 0.5, 0.5]
      std: [0.5, 0.5, 0.5]
    training: &stl_training
      epochs: 150
      batch_size: 256
      optimiser: adam
      learning_rate: 1e-3
      warmup: 0
      steps: [[80/150, 0.1], [120/150, 0.1]]
      weight_decay: 5e-4
    style: *adain
    methods:
      <<: &stl_methods
        baseline: {}
        out_random_10: {stda: {bank: &out_10 {source: out_of_data, size: 10}}}
        in_random_100: {stda: {bank: {size: 100}}}
        in_min_loss_100: {stda: {bank: {size: 100, choice: min_loss}}}
        in_max_loss_100: {stda: {bank: {size: 100, choice: max_loss}}}
        mixup: {mixup: {alpha: 1}}
        cutmix: {cutmix: {p: 0.5}}
        manifold_mixup: {manifold_mixup: {alpha: 1}}
        style_mixup: {stda: {}, mixup: {alpha: 1}}
        style_cutmix: {stda: {}, cutmix: {p: 0.5}}
        style_manifold_mixup: {stda: {}, manifold_mixup: {alpha: 1}}
      cutout: {cutout: {size: 32}}
      style_cutout: {stda: {}, cutout: {size: 32}}
      in_same_class: {stda: {styles: same_class}}
      in_offline: {stda: {offline: true, keep_originals: true, p: 1}}
    fgsm: &stl_fgsm {epsilons: [0.004, 0.016, 0.030], authors_scale: 0.5}
    fusion: &stl_fusion {rounds: [1, 2, 3, 5, 10, 15]}
    styled_tests:
      out: [*out_10]
      in: [{size: 100}]
      # Five of each that no training used.
      mixed: [{source: out_of_data, size: 5, after: 10}, {size: 5, after: 100}]

  stl10_plain:
    data: {name: stl10}
    model: *stl_resnet
    training: {<<: *stl_training, crop_padding: 0, flip: false}
    style: *adain
    methods:
      <<: *stl_methods
      cutout: {cutout: {size: 24}}
      style_cutout: {stda: {}, cutout: {size: 24}}
      out_random_30: {stda: {bank: {source: out_of_data, size: 30}}}
      out_random_100: &out_100 {stda: {bank: {source: out_of_data, size: 100}}}
      in_random_10: {stda: {bank: {size: 10}}}
      in_random_30: {stda: {bank: {size: 30}}}
      in_min_loss_10: {stda: {bank: {size: 10, choice: min_loss}}}
      in_min_loss_30: {stda: {bank: {size: 30, choice: min_loss}}}
      in_max_loss_10: {stda: {bank: {size: 10, choice: max_loss}}}
      in_max_loss_30: {stda: {bank: {size: 30, choice: max_loss}}}
    fgsm: *stl_fgsm
    fusion: *stl_fusion

  caltech256: &caltech
    data: {name: caltech256}
    model: {name: resnet50, init: pytorch, mean: *imagenet_mean, std: *imagenet_std}
    training: &caltech_training
      epochs: 150
      batch_size: 32
      learning_rate: 0.01
      warmup: 0
      steps: [[60/150, 0.2], [120/150, 0.2]]
      nesterov: false
      weight_decay: 5e-4
      crop_padding: 0
    style: {<<: *adain, size: 128}
    methods:
      baseline: {}
      out_random_10: {stda: {bank: *out_10}}
      out_random_100: *out_100
      out_random_250: {stda: {bank: {source: out_of_data, size: 250}}}
      out_random_771: {stda: {bank: {source: out_of_data, size: 771}}}
      in_random_10: {stda: {bank: {size: 10, per_class: false}}}
      in_random_100: &in_100 {stda: {bank: {size: 100, per_class: false}}}
      in_random_250: {stda: {bank: {size: 250, per_class: false}}}
      in_random_771: {stda: {bank: {size: 771}}}

  caltech256_long:
    <<: *caltech
    training:
      <<: *caltech_training
      epochs: 200
      steps: [[60/200, 0.2], [120/200, 0.2], [190/200, 0.1]]
    methods:
      out_random_100: *out_100
      in_random_100: *in_100
    fusion: {rounds: [1, 5, 10, 15]}
