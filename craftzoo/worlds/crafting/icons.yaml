# Our own icons, on 16x16 pixels. An item takes the shape whose words end its name, else the longest
# that its name contains, else the cube. Its colour is that of the longest word found here.

# A stroke is a paint, a figure and its coordinates. The paint is main, light or dark (shades of the
# item's colour) or a colour below. `line` and `bar` are 1 and 2 pixels wide.
shapes:
  cube: &cube [light poly 8 0 14 3 8 7 1 3, main poly 1 4 7 7 7 15 1 12, dark poly 8 7 14 4 14 12 8 15]
  planks bricks bookshelf: [*cube, dark line 1 7 7 10, dark line 1 10 7 13, main line 8 10 14 7, main line 8 13 14 10]
  log stem: [*cube, bark poly 1 4 7 7 7 15 1 12, shadow poly 8 7 14 4 14 12 8 15, dark oval 6 2 9 4]
  wood hyphae: [bark poly 8 0 14 3 8 7 1 3, bark poly 1 4 7 7 7 15 1 12, shadow poly 8 7 14 4 14 12 8 15, main line 4 6 4 13, dark line 11 6 11 13, main line 5 2 11 4]
  cobblestone ore gravel: [*cube, dark oval 2 6 4 8, light oval 4 10 6 12, dark oval 6 2 9 4, light oval 9 8 11 10, coal box 12 9 13 11]
  glass: [light line 8 0 14 3 8 7 1 3 8 0, light line 1 3 1 12 8 15 14 12 14 3, main bar 8 7 8 15, white line 3 9 5 7, white line 10 11 12 8]
  crafting_table table loom: [*cube, bark line 5 2 11 5, bark line 11 2 5 5, shadow box 3 7 4 11, iron box 10 8 11 11]
  furnace smoker dispenser dropper observer: [*cube, coal poly 2 9 6 11 6 13 2 11, coal line 2 6 6 8]
  chest barrel shulker_box: [*cube, shadow line 1 7 8 10 14 7, iron box 3 7 4 10]
  piston: [*cube, oak poly 8 0 14 3 14 5 8 9 1 5 1 3, iron oval 6 2 9 5]
  slab: [light poly 8 5 14 8 8 11 1 8, main poly 1 9 7 12 7 15 1 12, dark poly 8 12 14 9 14 12 8 15]
  stairs: [main poly 1 8 7 8 7 2 14 2 14 14 1 14, light box 1 8 6 9, light box 7 2 14 3, dark box 12 4 14 14]
  pressure_plate: [dark poly 8 8 14 11 8 14 1 11, main poly 8 7 14 10 8 13 1 10]
  carpet: [main poly 8 6 15 10 8 14 0 10, light poly 8 8 12 10 8 12 3 10]
  button: [main box 5 7 10 11, light box 5 6 10 7, dark box 10 7 11 11]
  fence wall bars: [main box 2 2 4 14, main box 11 2 13 14, dark box 5 5 10 6, dark box 5 10 10 11]
  fence_gate: [main box 1 4 2 13, main box 13 4 14 13, dark box 3 5 12 6, dark box 3 10 12 11, light box 7 5 8 11]
  door: [main box 4 0 12 15, shadow box 5 2 7 5, shadow box 9 2 11 5, dark box 5 10 11 13, iron box 11 7 12 8]
  trapdoor pane: [main box 2 2 13 13, dark box 4 4 6 6, dark box 9 4 11 6, dark box 4 9 6 11, dark box 9 9 11 11]
  sign: [stick box 7 10 8 15, main box 1 2 14 9, dark line 3 4 12 4, dark line 3 7 10 7]
  banner: [stick box 7 0 8 15, main box 4 1 11 12, stick box 3 1 12 1]
  bed: [stick box 1 10 2 13, stick box 13 10 14 13, main box 1 6 14 10, light box 1 5 5 7, oak box 1 10 14 11]
  boat minecart: [main poly 0 6 15 6 12 12 3 12, dark box 3 6 12 7, light line 2 9 13 9]
  ladder: [main box 2 0 3 15, main box 12 0 13 15, light box 4 2 11 3, light box 4 7 11 8, light box 4 12 11 13]
  rail: [stick box 1 2 14 3, stick box 1 7 14 8, stick box 1 12 14 13, main box 3 0 4 15, main box 11 0 12 15]
  stick rod bone bamboo: [dark bar 3 14 13 4, main bar 2 13 12 3]
  torch: [stick box 7 7 9 15, main box 6 3 10 7, light box 7 2 9 5]
  lever: [stick bar 8 10 11 2, cobblestone box 3 11 12 14, coal box 6 10 9 11]
  sword: [stick bar 1 14 5 10, main poly 5 8 12 1 14 1 14 3 7 10, light line 6 9 13 2, dark bar 2 7 8 13]
  shovel: [stick bar 2 13 9 6, main poly 8 4 11 1 14 1 14 4 11 7, light line 10 4 13 2]
  pickaxe: [stick bar 2 13 11 4, main poly 4 1 10 1 14 5 14 11 13 11 11 5 10 4 4 2]
  axe: [stick bar 2 13 12 3, main poly 5 4 9 0 11 2 13 5 12 7 9 5 7 7, light line 5 4 9 0]
  hoe: [stick bar 2 13 12 3, main poly 6 1 10 1 13 4 11 5 9 3 6 2]
  shears: [main bar 4 8 10 2, main bar 7 12 13 6, leather bar 3 8 3 12 7 12]
  flint_and_steel: [iron bar 6 3 3 2 1 5 2 9 5 9, flint poly 11 6 14 11 12 14 8 13 8 10]
  fishing_rod on_a_stick: [stick bar 1 14 12 1, string line 13 2 13 12 11 13 10 11]
  bow crossbow: [string line 3 14 14 3, stick bar 2 13 3 7 7 3 13 2]
  arrow trident: [stick bar 3 12 11 4, flint poly 10 2 14 1 13 5, white poly 1 11 4 11 4 14 1 14]
  shield: [iron poly 3 1 12 1 12 12 8 15 7 15 3 12, main poly 4 2 11 2 11 11 8 13 7 13 4 11, iron box 7 6 8 8]
  helmet: [main poly 3 12 3 5 5 3 10 3 12 5 12 12 10 12 10 8 5 8 5 12, light line 5 5 9 4]
  chestplate horse_armor: [main poly 1 2 5 2 6 5 9 5 10 2 14 2 14 7 12 7 12 14 3 14 3 7 1 7, light line 5 7 5 12]
  leggings: [main poly 3 2 12 2 12 14 9 14 9 6 6 6 6 14 3 14, light line 4 3 11 3]
  boots: [main poly 3 4 6 4 6 13 1 13 1 10 3 9, main poly 9 4 12 4 12 9 14 10 14 13 9 13]
  ingot brick scrap: [light poly 1 7 10 3 14 6 5 10, main poly 5 10 14 6 14 9 5 13, dark poly 1 7 5 10 5 13 1 10]
  nugget seeds beans tear: [main poly 5 6 9 4 11 7 9 12 7 12, light box 7 6 8 7]
  diamond emerald quartz lazuli star crystals shard: [main poly 5 2 10 2 13 7 9 14 6 14 2 7, light poly 5 3 9 3 7 7 3 7, dark poly 12 7 9 13 8 8]
  coal charcoal: [main poly 2 7 6 2 11 3 14 8 11 13 4 13, light line 5 6 8 4, dark poly 8 9 13 8 10 12]
  flint: [main poly 9 1 13 9 10 14 3 12 4 7, light poly 9 2 8 8 5 8, dark line 8 9 11 12]
  redstone dust powder dye sugar gunpowder meal: [main poly 1 11 5 7 8 3 11 7 14 11 10 14 5 14, light line 6 8 8 5, dark line 5 13 11 12]
  egg: [main oval 3 4 12 14, main oval 5 1 10 9, light oval 5 4 7 7, dark line 7 13 10 12 11 10]
  ball snowball pearl eye cream charge cookie: [main oval 3 3 12 12, light oval 5 5 7 7]
  apple: [main oval 2 4 13 14, light box 4 7 5 9, stick bar 8 4 9 1]
  bread potato carrot beef porkchop mutton chicken cod salmon: [main poly 1 10 9 3 13 3 14 7 6 14 2 13, light line 4 8 6 10, light line 7 6 9 8, light line 10 4 12 6]
  wheat cane kelp vine: [dark bar 2 14 7 8, main poly 5 8 6 2 9 5 12 1 12 5 15 6 11 8 13 11 7 10, bark bar 3 10 6 12]
  feather: [main poly 4 11 5 6 11 1 14 2 12 8 8 11, gray line 2 14 11 4]
  string lead chain: [main bar 2 4 7 2 12 4 11 7 5 8 3 11 7 13 13 11]
  leather hide: [main poly 2 2 5 3 10 3 13 2 12 6 12 10 14 13 10 13 8 14 5 13 1 13 3 10 3 6, light box 6 6 9 9]
  paper map pattern: [main poly 1 8 9 2 15 8 7 14, dark line 2 9 7 14 14 9]
  book: [paper poly 2 9 7 14 14 9 14 6, main poly 1 6 9 1 14 6 6 11, dark bar 1 7 6 13]
  painting frame: [stick box 1 2 14 13, light_blue box 2 3 13 12, green poly 2 12 6 7 9 10 11 8 13 12, yellow box 10 4 11 5]
  bowl stew soup: [dark poly 2 7 13 7 10 13 5 13, main oval 2 5 13 9, shadow oval 4 6 11 8]
  bucket cauldron pot hopper: [iron poly 2 4 13 4 11 14 4 14, dark oval 2 1 13 6, main oval 4 3 11 5]
  bottle potion: [main oval 3 6 12 14, light box 6 3 9 6, stick box 6 1 9 2, white line 5 9 5 11]
  compass clock disc: [dark oval 1 2 14 13, coal oval 3 4 12 11, red bar 8 8 11 5, white line 7 8 5 10]
  tulip poppy dandelion orchid allium bluet daisy cornflower rose valley lilac peony sunflower bush sapling: [green box 7 8 8 15, green line 4 11 7 13, main oval 4 1 11 8, light box 7 4 8 5]
  mushroom fungus: [paper box 7 8 9 14, main poly 3 8 5 4 11 4 13 8]

colours:
  white wool: e9ecec
  orange carrot pumpkin jack_o magma honey honeycomb: f07613
  magenta allium: bd44b3
  light_blue: 3aafd9
  yellow dandelion sunflower glowstone blaze hay torch lantern: f8c627
  lime slime melon: 70b919
  pink peony lilac: ed8dac
  gray: 4e5457
  light_gray: 8e8e86
  cyan prismarine: 158991
  purple purpur shulker chorus: 892aac
  blue lapis cornflower: 35399d
  brown dirt cocoa soul: 724728
  green bamboo kelp vine cane leaves sapling: 547d1b
  red poppy rose tnt beetroot: a12722
  black blackstone ink wither: 24222a
  oak wooden crafting chest bowl shield bookshelf barrel: b8945f
  spruce: 7a5a34
  birch: d7c185
  jungle: b88764
  acacia: ba6337
  dark_oak: 4f3218
  crimson: 7e3a56
  warped: 398382
  bark: 66502f
  shadow: 40311c
  stick ladder: 89672c
  stone andesite furnace piston gravel: 9a9a9a
  cobblestone: 747474
  granite brick bricks terracotta: 9a6450
  diorite quartz bone snow snowball sugar milk: e6e1da
  sand sandstone end_stone: dbcf9f
  red_sand red_sandstone: be6621
  nether_brick nether_bricks netherite: 45303a
  iron bucket shears rail compass minecart heavy: d0d0d4
  gold golden golden_apple light_weighted clock: f5d93f
  diamond: 4ae6d4
  emerald ender: 2fc25b
  coal charcoal: 29292b
  flint: 4a4a50
  obsidian: 2b1c44
  redstone redstone_torch: c4140a
  apple: e0302a
  leather book: b4582e
  paper: f4f4e8
  string: ededf5
  feather: fafafa
  egg: dfc89a
  glass: bfe2ea
  ice blue_ice: 74a7fd
  clay: a0a7b8
  wheat: d2b448
  bread cookie potato: b07d2a
