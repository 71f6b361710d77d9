"""Networks that the families share."""
