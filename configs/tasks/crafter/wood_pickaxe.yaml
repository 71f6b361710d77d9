description: From nothing, make a wooden pickaxe before dark.
world: crafter
event: make_wood_pickaxe
steps: 150
ends_on_success: true
