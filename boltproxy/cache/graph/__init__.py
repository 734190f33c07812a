"""The adjacency cache: loads and refreshes the CSR arrays of `algorithms.adjacency`."""
