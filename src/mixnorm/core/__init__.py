"""Arrays, storage, threads, time limits and numerical tools that know nothing of the models."""
