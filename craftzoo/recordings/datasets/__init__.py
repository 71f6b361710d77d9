"""Readers of the formats in which robot learning keeps many episodes together."""
