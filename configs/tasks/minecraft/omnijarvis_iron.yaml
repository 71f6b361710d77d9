description: Get the {item} of OmniJARVIS's iron group.
world: minecraft
each: [iron_sword, iron_ingot, bucket, iron_nugget, shears]
event: hold:{item}
text: Get {item}.
steps: 6000
ends_on_success: true
