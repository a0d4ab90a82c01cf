site_name: fastlbp
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - descriptors.md
  - gallery.md
  - Measure:
      - pictures.md
      - parts.md
      - maps.md
      - batches.md
      - pyradiomics.md
      - drop-ins.md
  - Classify:
      - pixel-classifier.md
      - datasets.md
      - workflow.md
      - models.md
      - clustering.md
  - Fundus photographs:
      - segmentation.md
      - papers.md
  - Definitions:
      - lbp.md
      - lbp-family.md
      - matrices.md
      - intensities.md
      - filters.md
      - texture-pyramid.md
  - Reference:
      - files.md
      - performance.md
      - extending.md
      - architecture.md
      - api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            force_inspection: true  # It shows the short signatures that help() does.
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_source: false
