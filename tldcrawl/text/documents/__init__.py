"""The text of PDF and office files. `formats` is the table of them, and `reader.read_document` is the way in.

The readers `pdf`, `ooxml` and `odf` run in a `child` process. A PDF only says where each character is drawn:
`textpages` asks pdfium, `characters` gives each its place, and `glyphs` and `spaces` make runs of them, or `ocr` does
in one of the `scans`; `running_heads` drops what every page repeats; `columns` and `cells` find the reading order; and
`lines`, `direction`, `bidi` and `paragraphs` rebuild the text.
Back in the parent, which has the lexicon, `hyphens` joins broken words, `garbled` finds text that its fonts have
spoilt, and `titles` chooses a title.
"""
