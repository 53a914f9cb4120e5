"""One renderer for each place where a Card is shown."""
