site_name: craftzoo
site_description: Cut demonstrations into skills, and train agents that follow them
use_directory_urls: false  # so that site/index.html also opens without a server

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: {warn_missing_types: false}

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Segment recordings: segmenting.md
      - Bring your own game: your_game.md
      - Use robot data: robots.md
      - Label videos with actions: labelling.md
      - Train a model: training.md
      - Review, name and group skills: skills.md
      - Record and play: playing.md
      - Run agents on long tasks: agents.md
      - Run pipelines: pipelines.md
      - Add your own classes: extending.md
  - Reference:
      - Recordings: recordings.md
      - Shards and datamodules: shards.md
      - Segmentation methods: methods.md
      - Models and checkpoints: models.md
      - The crafting benchmark: crafting.md
      - Files and limits: formats.md
      - Python API: api.md
      - Architecture: architecture.md
  - Results:
      - Boundaries: results.md
      - Agents: agent_results.md
      - Speed: speed.md
      - Differences from the papers: differences.md
