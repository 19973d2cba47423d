"""Types, errors and file conventions that every other part shares."""

PREDICTION_BATCH = 256  # here, so that --help can show it without importing NumPy
