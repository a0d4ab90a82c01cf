"""A class for each pixel: its features, the strokes to learn from, and the network."""
