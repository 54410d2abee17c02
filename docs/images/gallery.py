"""Run the code of docs/gallery.md, and save each example's picture where the page links to it."""

import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).parent.parent
EXAMPLE = r"```python\n(.*?)```\n\n?(?:!\[[^]]*\]\((.*?)\))?"

names: dict = {}
for code, picture in re.findall(EXAMPLE, (DOCS / "gallery.md").read_text(encoding="utf-8"), re.S):
    exec(code, names)
    if picture:
        plt.savefig(drawn := io.BytesIO(), dpi=80)
        plt.close()
        Image.open(drawn).convert("RGB").quantize(128).save(DOCS / picture, optimize=True)
