"""Labelled images: label tables, class folders and patients. Start at ``dataset.py``."""
