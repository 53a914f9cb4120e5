"""Every other feature, through its own interface."""
