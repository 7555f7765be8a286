# The recipe of the stylizer that `style.weights: shipped` chooses. It needs a GPU:
#   snakemake --cores all --configfile config/shipped-stylizer.yaml --until assemble_stylizer
# benchmarks/ship_stylizer.py makes the package's file from the result.
seeds: [0]
data: {name: stl10}
training: {epochs: 1}
style:
  encoder: {architecture: vgg16}
  depth: relu4_1
  decoder:
    steps: 16000
    batch_size: 32
    learning_rate: 4e-4
    learning_rate_decay: 3e-4
    style_weight: 3
    pixel_weight: 100
    self_paired: 0.25
methods:
  baseline: {}
