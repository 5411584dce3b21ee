"""Data files and generated data."""
