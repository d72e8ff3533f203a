"""Tables with holes: each column's own margin, order in time, mixtures, and the imputer."""
