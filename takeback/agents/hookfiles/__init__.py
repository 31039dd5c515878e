"""One module for each kind of file that agents keep their hooks in."""
