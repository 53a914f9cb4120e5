"""What people do in a chat: taps, typed words and commands."""
