class InventoryAgentStart:
    def __init__(self, inventory):
        self.inventory = inventory


class PreferredSpawnBiome:
    def __init__(self, category):
        self.category = category
