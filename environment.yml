# From the checkout: conda env create --file environment.yml
# The packages come from pip, at the versions that `make` installs.
name: stylebench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .
