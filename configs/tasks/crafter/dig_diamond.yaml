description: With all tools and a diamond on screen, dig to it. It is practice for a rare skill.
world: crafter
event: collect_diamond
steps: 24
ends_on_success: true
start:
  near: diamond
  dig: true
  inventory:
    {wood_pickaxe: 1, stone_pickaxe: 1, iron_pickaxe: 1, stone_sword: 1, wood: 2, stone: 7, coal: 1}
