"""Many runs from one command: seeds and grids, here or on a Ray cluster."""
