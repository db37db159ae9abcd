site_name: dxnb
strict: true
use_directory_urls: false  # So that it can be read from disk.
theme:
  name: readthedocs
  highlightjs: false  # It would come from a CDN.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: [save, settings]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Tasks:
      - scan.md
      - data-checks.md
      - coverage.md
      - gaps.md
      - surprise.md
      - generation.md
      - conditions.md
      - tables-and-text.md
      - compare.md
      - attacks.md
      - excitable.md
      - explain.md
      - repair.md
      - command.md
      - teaching.md
  - Your setup:
      - models.md
      - pytorch.md
      - keras2.md
      - inputs.md
      - colab.md
      - scaling.md
      - faults.md
  - Reference:
      - magics.md
      - extension.md
      - api.md
      - definitions.md
      - zoo.md
      - file-format.md
  - Measurements:
      - benchmarks.md
      - reproductions.md
  - development.md
