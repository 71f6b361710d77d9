description: Get the {item} of OmniJARVIS's wood group.
world: minecraft
each: [stick, crafting_table, chest, ladder, bowl, wooden_button, wooden_door, boat]
event: hold:{item}
text: Get {item}.
steps: 3000
ends_on_success: true
