"""One module per area, each with a `run(bench)`."""
