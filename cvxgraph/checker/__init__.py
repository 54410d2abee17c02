"""The only source of verdicts. It knows no solver."""
