"""A model of windows as C or as SQL: it is lowered to one small program, which each target prints."""
