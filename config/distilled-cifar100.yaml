# The exact stylizer against the distilled one, on a fifth of CIFAR-100's training images.
extends: distilled/comparison.yaml

data: {name: cifar100, train_per_class: 100}
model: {name: quicknet}
training: {epochs: 12, batch_size: 64, learning_rate: 0.1}
style: {encoder: {architecture: vgg16}, depth: relu2_1, decoder: {steps: 2000}}
