"""The Python API. The commands are thin callers of its functions."""
