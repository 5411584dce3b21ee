site_name: ilpboost
site_description: Classify time series with a short list of logical literals, in numpy and in Prolog
theme: readthedocs
nav:
  - index.md
  - Guides:
      - guide-series.md
      - guide-alarm.md
      - guide-healthy.md
      - guide-by-hand.md
      - guide-deploy.md
  - Models:
      - literals.md
      - rule-sets.md
      - model-input.md
      - prolog.md
      - c.md
      - sql.md
  - Data:
      - data-files.md
      - plain-tables.md
      - converting.md
      - groups.md
  - Learning:
      - learners.md
      - learning-clauses.md
      - learning-limits.md
      - trees-and-bayes.md
      - early.md
      - ecosystem.md
  - Using a model:
      - alarms.md
      - evaluation.md
      - explanations.md
      - report.md
  - Look-up:
      - command-line.md
      - api.md
      - glossary.md
      - limits.md
      - benchmarks.md
      - architecture.md
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - tables
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
            filters: ["!^_"]
