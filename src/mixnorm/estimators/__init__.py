"""What users call: checked arguments in, an estimate out."""
