"""Real Minecraft, through MineRL 1.0 or MineStudio."""
