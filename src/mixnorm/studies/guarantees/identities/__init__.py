"""The statements with known constants: inequalities between norms, and equal programs."""
