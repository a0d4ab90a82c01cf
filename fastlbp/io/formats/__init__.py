"""A module for each format.

``decode(contents, page)`` gives a ``Picture``. Formats that hold volumes add ``decode_volume``.
"""
