# The paper study at a scale for 2 CPU cores. It shows that every table and figure gets built; its
# numbers say nothing about the papers. These keys hold for every experiment.
extends: paper.yaml

seeds: [0]

data: {name: digits, train_per_class: 80, test_per_class: 20}
model: {width: 4, blocks: 1}
training: {epochs: 3, batch_size: 32}

style:
  encoder: {architecture: vgg16}
  depth: relu2_1
  size: null
  images: []
  out_of_data: [tiles]
  # So short a training needs the pixel loss.
  decoder:
    steps: 500
    batch_size: 16
    crop: null
    learning_rate: 1e-3
    learning_rate_decay: 2e-3
    style_weight: 2
    pixel_weight: 300
    self_paired: 0.5

experiments:
  imagenet:
    gpus: 1
    model: {stem: cifar} # with its own stem, the last feature map would be 1 x 1
    training:
      phases:
        early: {crop: 32, batch_size: 64}
        middle: {crop: 32, batch_size: 32}
        late: {crop: 32, batch_size: 32}
