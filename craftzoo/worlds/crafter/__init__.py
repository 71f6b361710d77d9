"""Crafter (Hafner 2021): the game made fast and repeatable, its starts and its demonstrator."""
