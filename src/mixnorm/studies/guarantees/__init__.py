"""The guarantees of Lee, Srinivasa, Junge and Romberg, each as a check that can fail."""
