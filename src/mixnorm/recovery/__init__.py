"""What `recover` returns, and its files."""
