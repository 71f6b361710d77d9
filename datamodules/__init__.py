"""The shard format, its writer, and the datamodules that every family shares."""
