"""A task's own table of outcomes, and how its rows are joined to the feedback triggers in a recording."""
