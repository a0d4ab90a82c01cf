"""The hot loops: arrays in, ``out`` arrays filled, nothing checked."""
