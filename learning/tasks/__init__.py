"""The rules by which a session decides what to show next."""
