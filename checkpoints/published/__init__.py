"""Weights as OpenAI, MineStudio and the other authors publish them, mapped to our models."""
