"""Classifiers: feature vectors in, labels out."""
