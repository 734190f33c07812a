"""Graph search algorithms, and the CSR adjacency arrays that they traverse. No I/O."""
