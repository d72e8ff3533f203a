"""The steps that the workflow runs: one folder per group of studies, and their shared pieces."""
