"""The rules. State, an event and the time go in; changes and effects come out."""
