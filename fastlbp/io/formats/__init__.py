"""One decoder for each image format: ``decode(data, page)`` gives upright pixels without alpha."""
