description: From nothing, make a stone pickaxe within a day.
world: crafter
event: make_stone_pickaxe
steps: 300
ends_on_success: true
