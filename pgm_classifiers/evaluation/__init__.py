"""Measures, cross-validation, model comparison and their plots."""
