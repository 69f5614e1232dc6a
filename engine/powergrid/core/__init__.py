"""The data that the rules work on, laid out for speed. None of it shows from outside."""
