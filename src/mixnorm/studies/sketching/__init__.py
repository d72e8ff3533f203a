"""The mixed-norm estimator on random matrices: its error, and a race of its solvers."""
