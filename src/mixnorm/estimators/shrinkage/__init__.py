"""What the shrinkage estimators for sketches and for dense measurements have in common."""
