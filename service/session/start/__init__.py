"""Starting a session: its sources, its model, and what it remembers of the participant."""
