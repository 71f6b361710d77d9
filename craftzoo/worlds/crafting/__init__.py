"""The crafting table of Minecraft 1.16, and the CraftFactory benchmark."""
