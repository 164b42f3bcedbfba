"""Reads the files that users save or type: text, CSV, workbooks, JSON and YAML."""
