description: From nothing, place a furnace within a day.
world: crafter
event: place_furnace
steps: 300
ends_on_success: true
