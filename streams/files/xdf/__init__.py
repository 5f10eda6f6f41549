"""Reading and writing XDF files piece by piece."""
