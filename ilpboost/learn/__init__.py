"""Learners. Each one only produces a rule set."""
