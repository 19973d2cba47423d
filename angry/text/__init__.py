"""Normalisers, the word tokeniser and word vectors."""
