description: Get the {item} of OmniJARVIS's food group.
world: minecraft
each: [cooked_chicken, cooked_mutton, cooked_porkchop, cooked_beef, bread]
event: hold:{item}
text: Get {item}.
steps: 6000
ends_on_success: true
