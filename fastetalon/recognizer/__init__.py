"""The front door: teach shapes, then recognise them.

`model` holds the public class, which cuts shapes out of images and hands them to a judge: the
default `matcher`, or `stages` for any chosen features and classifier.
"""

from fastetalon.recognizer.model import Recognizer

__all__ = ["Recognizer"]
