description: Get the {item} of OmniJARVIS's stone group.
world: minecraft
each: [charcoal, smoker, stone_sword, furnace, torch]
event: hold:{item}
text: Get {item}.
steps: 3000
ends_on_success: true
