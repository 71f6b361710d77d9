"""A module for each command that scores segments or policies, named as the command is."""
