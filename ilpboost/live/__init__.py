"""Streams whose rows are still arriving: their order, their open steps, their clocks, and `Fleet`."""
