"""The `craftzoo` command."""
