"""Draw the picture of docs/sorting-parts.md."""

from pathlib import Path

import fastetalon as fe

if __name__ == "__main__":
    drawings, names = fe.scenes.parts()
    frame = fe.scenes.belt([*drawings, fe.scenes.gear(17)], [*names, "stray"], 14).frame
    picture = fe.drawing.annotate(frame, fe.Recognizer().fit(drawings, names).find(frame))
    picture.convert("RGB").save(Path(__file__).parents[1] / "docs/images/belt.jpg", quality=85)
