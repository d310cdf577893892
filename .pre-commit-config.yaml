# The hooks run the tools that `scripts/setup dev` installs, so their versions are those in dev.lock.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: generated-pages
        name: generated reference pages
        entry: .venv/bin/python scripts/docs/generate.py
        language: system
        files: ^(objnav|staging|scripts/docs)/.*\.py$
        pass_filenames: false
