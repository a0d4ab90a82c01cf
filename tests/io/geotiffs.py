"""GeoTIFFs to read back."""

import tifffile

UTM = 32618


def write_geotiff(path, pixels, *, kind="area", nodata=None, east=500_000.0, system=UTM, **options):
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 2 if kind == "point" else 1, 3072, 0, 1, system)
    tags = [(34735, "H", len(keys), keys, True)]
    if kind == "turned":
        matrix = (24, 18, 0, east, 18, -24, 0, 4e6, *[0] * 7, 1)
        tags.append((34264, "d", 16, matrix, True))
    else:
        tags.append((33550, "d", 3, (30, 20, 0), True))
        tags.append((33922, "d", 6, (0, 0, 0, east, 4e6, 0), True))
    if nodata is not None:
        tags.append((42113, "s", 0, str(nodata), True))
    tifffile.imwrite(path, pixels, extratags=tags, metadata=None, software=False, **options)
    return path
