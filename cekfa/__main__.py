"""`python -m cekfa`."""

from cekfa.cli import main

if __name__ == "__main__":
    main()
