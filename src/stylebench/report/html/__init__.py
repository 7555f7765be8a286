"""The one-file HTML report. Its template escapes all text."""
