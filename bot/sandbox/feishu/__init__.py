"""A simulated Feishu tenant."""
