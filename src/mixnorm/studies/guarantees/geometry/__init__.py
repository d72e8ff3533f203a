"""theta and Gamma against their predicted rates."""
