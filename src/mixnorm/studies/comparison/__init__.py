"""The mixed norm against its rivals: phase diagrams, and section 1.3 of the first paper."""
