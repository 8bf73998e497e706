"""Feature stages: images in, one vector an image out."""
