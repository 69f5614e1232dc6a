"""Code that `proto/generate` makes from proto/arena/v1. Do not edit it."""
