# Every rule and every transform, small enough for a test. Pandas reads a bare `NA` as missing.
seeds: [0, 1]
data: {name: digits, train_per_class: 12, test_per_class: 4}
model: {width: 4}
training: {epochs: 2, batch_size: 17, flip: false}
style:
  encoder: {architecture: vgg16}
  depth: relu1_1
  decoder: {steps: 200, batch_size: 4, learning_rate: 1e-2}
  bank: {size: 10}
methods:
  baseline: {}
  NA: {stda: {}, cutout: {}, mixup: {}, cutmix: {}, stylemix: {}, stylecutmix: {}, stylecutmix_auto: {}}
fgsm: {epsilons: [0, 8/255]}
pgd: {epsilons: [8/255], steps: 3}
fusion: {rounds: [1, 2]}
