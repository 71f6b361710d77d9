"""The skill library: segments embedded, clustered, named, searched and exported."""
