description: Get the {item} of OmniJARVIS's diamond group.
world: minecraft
each: [diamond, diamond_pickaxe, diamond_shovel, diamond_hoe, diamond_axe]
event: hold:{item}
text: Get {item}.
steps: 12000
ends_on_success: true
