"""The process that runs the game, under whichever Python has MineRL or MineStudio.

This folder is imported there as a package of its own. It keeps to Python 3.8, the standard library
and NumPy, and imports nothing else of craftzoo, which is why its imports are relative.
"""
