"""Image files, folders, label tables and feature tables."""
