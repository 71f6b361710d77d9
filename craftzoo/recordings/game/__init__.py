"""Recordings of a user's own game: videos, tables of actions, and a `game.yaml`."""
