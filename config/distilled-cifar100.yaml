# The exact stylizer against the distilled one, with the settings of cifar100-small.yaml.
extends: distilled/comparison.yaml

data: {name: cifar100, train_per_class: 100}
model: {name: convnet, width: 24}
training: {epochs: 12, batch_size: 64, learning_rate: 0.1}
style: {encoder: {architecture: vgg16}, depth: relu2_1, decoder: {steps: 2000}}
