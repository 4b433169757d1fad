# These use the tools in .venv, so that they agree with `make lint`.
repos:
  - repo: local
    hooks:
      - id: format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: lint
        name: make lint
        entry: make lint
        language: system
        always_run: true  # also for a commit that only deletes files
        pass_filenames: false
