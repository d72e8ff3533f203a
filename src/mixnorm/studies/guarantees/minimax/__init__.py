"""The lower bound: the sandwich, the counterexample to Theorem 1.3, and Fano's steps."""
