"""Events in words, for the models that read text."""
