"""Making attempts at the phases of driven tasks."""
