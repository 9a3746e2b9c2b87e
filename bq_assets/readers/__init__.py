"""A file in, Arrow rows out."""
