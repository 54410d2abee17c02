"""The named models, each described once, with their paths and selection."""
