site_name: objnav
site_description: A containerized, reproducible benchmark stack for Habitat ObjectNav and VLN-CE
repo_url: !ENV [REPOSITORY_URL, null]
edit_uri: ""

hooks: [scripts/docs/site_hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

theme:
  name: material
  font: false # so that the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.tabs, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: images/CREDITS.md

nav:
  - Getting started:
      - Overview: index.md
      - getting-started/install.md
      - getting-started/tutorial.md
      - getting-started/concepts.md
  - Guides:
      - Agents:
          - guides/agents.md
          - guides/own-loop.md
          - guides/language-models.md
          - guides/several-goals.md
          - guides/baseline.md
      - Scoring:
          - guides/evaluation.md
          - guides/existing-code.md
          - guides/papers.md
          - guides/plugins.md
      - Results:
          - guides/failures.md
          - guides/live-page.md
          - guides/tables.md
          - guides/verification.md
          - guides/publishing.md
      - Data and machines:
          - guides/data.md
          - guides/furnished.md
          - guides/backends.md
          - guides/docker.md
          - guides/shared-host.md
          - guides/clusters.md
          - guides/troubleshooting.md
  - Reference:
      - Interfaces:
          - reference/commands.md
          - reference/python.md
          - reference/plugin-api.md
          - reference/graphs.md
          - reference/protocol.md
          - reference/run-folder.md
          - reference/packs.md
      - What is measured:
          - reference/tasks.md
          - reference/settings.md
          - reference/metrics.md
          - reference/corpora.md
          - reference/episodes.md
          - reference/labels.md
      - Evidence:
          - reference/stock-habitat.md
          - reference/tested.md
          - reference/performance.md
      - Exact rules:
          - reference/agents.md
          - reference/evaluation.md
          - reference/recording.md
          - reference/verification.md
          - reference/reports.md
          - reference/leaderboard.md
          - reference/diagnosis.md
          - reference/pages.md
      - Data and machines:
          - reference/staging.md
          - reference/furnished.md
          - reference/embedded.md
          - reference/compose.md
          - reference/images.md
  - Leaderboard: leaderboard/index.md
  - Development:
      - contributing.md
      - development/architecture.md
      - development/testing.md
      - development/reference-data.md
      - changelog.md
