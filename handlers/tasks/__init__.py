"""What a task file means: whom to ask, what has finished, and what to write back."""
