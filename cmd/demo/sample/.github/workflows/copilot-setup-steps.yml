on: workflow_dispatch
jobs:
  copilot-setup-steps:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Check the shell
        run: |
          for command in bin/*; do sh -n "$command"; done
          echo "The commands parse."
