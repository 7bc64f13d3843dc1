"""Steward's door into Hermes: runs under Hermes's interpreter and calls Hermes's own functions.

Nothing is installed. Steward starts `loader` and sends it the other modules as text.
"""
