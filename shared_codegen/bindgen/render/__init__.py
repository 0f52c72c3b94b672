"""One module per output. The same input always gives the same bytes."""
