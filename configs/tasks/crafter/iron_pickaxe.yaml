description: From nothing, make an iron pickaxe within two days.
world: crafter
event: make_iron_pickaxe
steps: 600
ends_on_success: true
