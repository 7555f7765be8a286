# Does augmentation help a network that has seen only photographs on art, cartoons and sketches?
# A reduced study of PACS (Li et al., ICCV 2017), sized for two CPU cores.
# results/_measured/README.md says where its images come from, and how its settings were chosen.
seeds: [0, 1, 2]

data:
  folder: data/PACS # <domain>/<class>/<images>
  sources: [photo]
  size: 128
  fit: stretch

model:
  name: timm/resnet18.a1_in1k

training:
  epochs: 15
  batch_size: 32
  optimiser: adamw
  learning_rate: 1e-3
  weight_decay: 0.05
  label_smoothing: 0.1
  least_area: 0.5

style:
  weights: shipped

methods:
  baseline: {}
  cutmix:
    cutmix: {p: 0.5}
  trivialaugment:
    trivialaugment: {}
  randconv:
    randconv: {}
  mixstyle:
    mixstyle: {p: 0.5}
  dsu:
    dsu: {p: 0.5}
  efdmix:
    efdmix: {p: 0.5}
  stylecutmix:
    stylecutmix: {p: 0.5, r: 0.7}
  stda:
    stda: {p: 0.3}

evaluate: []
