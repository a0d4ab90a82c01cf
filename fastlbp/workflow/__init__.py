"""Recipes, evaluation, model files and reports."""
