"""Running a model over long recordings: decode ahead, batch, and cache features."""
