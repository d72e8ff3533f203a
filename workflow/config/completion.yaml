# Hide each share of a table's cells, `trials` times over, and fill them by every method.
# To add your own table, name its file in `matrix`; `read` takes the reading options of
# `mixnorm complete`, such as { exclude: [id], missing: [-999] }.
quick:
  tables: [wine, breast_cancer, diabetes, digits]
  hidden: [0.2, 0.5]
  trials: 1
  matrix: null
  read: {}
full:
  tables: [wine, breast_cancer, diabetes, digits]
  hidden: [0.2, 0.5]
  trials: 2
  matrix: null
  read: {}
