"""Scores, computed from arrays of predictions."""
