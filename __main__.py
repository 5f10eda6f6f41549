"""`python -m rewp`, for where the `rewp` command is not on the path."""

from .service.cli import main

if __name__ == "__main__":
    main()
