"""The CraftFactory experiments beyond Table 2: more seeds, a longer fit, and three curves."""
