"""YAML for LightningCLI and for whole pipelines."""
