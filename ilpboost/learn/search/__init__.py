"""The candidates from which the learners choose their literals, and the searches among them.

`measures.py` defines the terms that the other modules use, and is the one to read first.
"""
