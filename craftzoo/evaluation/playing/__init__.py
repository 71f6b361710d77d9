"""The parts of `craftzoo play`: who plays, what is filmed, and a check of real Minecraft."""
