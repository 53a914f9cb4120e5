"""The life of a request: its cards, its clock, its decision."""
