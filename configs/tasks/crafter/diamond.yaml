description: From nothing, mine a diamond within three days.
world: crafter
event: collect_diamond
steps: 900
ends_on_success: true
