"""The bundled State of the Union messages, cut into documents of a size that suits a topic model."""

from functools import cache

import pandas as pd

from bayes_gallery.data.readers.text import read_documents

PASSAGE_WORDS = 150


@cache
def passages() -> pd.DataFrame:
    """Every message, cut at the ends of paragraphs into passages of at least PASSAGE_WORDS words."""
    messages = read_documents("state-of-the-union", "text").table
    assert messages is not None
    rows = []
    for year, president, text in messages.frame.itertuples(index=False):
        passage = ""
        for paragraph in text.split("\n"):
            passage += paragraph + " "
            if passage.count(" ") >= PASSAGE_WORDS:
                rows.append((int(year), president, passage))
                passage = ""
    return pd.DataFrame(rows, columns=["year", "president", "text"])
