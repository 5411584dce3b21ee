"""Reading and printing table text and Prolog clauses."""
