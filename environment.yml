name: mixnorm
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pip
  - pip:
      - -r requirements.lock
      - -e .
