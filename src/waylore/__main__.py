"""`python -m waylore`."""

from waylore.cli import main

if __name__ == "__main__":
    main()
