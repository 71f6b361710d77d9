"""LightningModules: a folder for each family, and `layers` for what they share."""
