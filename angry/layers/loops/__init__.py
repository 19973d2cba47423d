"""Loops over NumPy arrays that Numba compiles. They do the steps between a CPU's matrix products.

Each finishes a token while it is in cache, where PyTorch would read it many times. Import them only where they are
used: Numba takes half a second to import.
"""
