"""A user's own images: class folders or Hugging Face Parquet. Imports no torch.

`survey` lists them, which is all that planning does; `reading` decodes them; `selection` settles
which are used, and in which split.
"""
