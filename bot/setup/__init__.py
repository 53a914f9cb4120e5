"""Setting the bot up and finding what is wrong with it: `init`, `doctor` and `group`."""
