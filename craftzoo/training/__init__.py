"""`fit`, `validate`, `test` and `predict`, on LightningCLI's parser."""
