"""The one kind of error that the command line shows."""


class UserError(Exception):
    """Something for the user to mend. The message names the cause and the fix."""
