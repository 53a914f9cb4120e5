"""What is wrong with a team, as far as its settings alone can tell."""
