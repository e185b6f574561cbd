"""Checks of a layout's guesses against its values. What could change who, what or when becomes a question."""
