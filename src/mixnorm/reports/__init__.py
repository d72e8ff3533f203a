"""What a run found, for the terminal, for JSON and as an HTML page."""
