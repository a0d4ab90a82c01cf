"""scikit-learn classes over the descriptors and the clustering loops."""
