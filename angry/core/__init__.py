"""Types, errors and file conventions that every other part shares."""
