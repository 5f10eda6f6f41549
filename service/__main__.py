"""`python -m rewp.service`, for where the `rewp` command is not on the path."""

from .cli import main

if __name__ == "__main__":
    main()
