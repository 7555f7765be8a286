# The paper study, with the shipped VGG-16 stylizer on STL-10, so that no decoder has to be pretrained
# for those runs. Cells that use it are labelled as altered, and are shown beside the published numbers.
extends: paper.yaml

experiments:
  stl10: {style: {weights: shipped}}
  stl10_plain: {style: {weights: shipped}}
