# Every table and figure of both papers, at their full recipes. It needs a GPU cluster:
# `stylebench plan config/paper.yaml` says how much of one. See docs/how-to/papers.md.
extends:
  - papers/recipes.yaml
  - papers/stylemix.yaml
  - papers/stda-inf.yaml

seeds: [0, 1, 2]

# For `only`, which picks a part to run now: `--config only=stda-inf`.
papers: {StyleMix: stylemix, STDA-inf: stda}

# CIFAR, STL-10, Caltech-256 and DTD are read from here, or downloaded to here.
data_dir: data

# Without ImageNet, all but its own table is still built. Without paintings, DTD's textures stand in.
# folders:
#   imagenet: /datasets/imagenet
#   paintings: ~/paintings
#   caltech256_train: ~/CALTECH256/train # the STDA-inf authors' split, in place of our seeded one

# With the published AdaIN weights, no decoder is trained.
# style:
#   adain: {encoder: ~/adain/vgg_normalised.pth, decoder: ~/adain/decoder.pth}

# The StyleMix authors' class distances, from their repository. Without them, ours are computed.
# experiments:
#   cifar100_authors: {style: {distances: {file: ~/StyleMix/styleDistanceMatrix100.pt}}}
