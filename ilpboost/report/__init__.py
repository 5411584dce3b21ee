"""Judging a model, in figures and pictures."""
