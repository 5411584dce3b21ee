"""The language: series, variables, regions, literals and rules. Needs numpy only."""
