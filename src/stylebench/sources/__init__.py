"""A user's own images: folders of classes or domains, a CSV list, or Parquet. Imports no torch.

`survey` lists them, which is all that planning does; `reading` decodes them; `selection` settles
which are used, and in which split.
"""
