"""Downloads files, reads tables and checks their columns and labels, and writes tables.

A file becomes lines (`text_file`), a table (`formats`), columns with roles (`columns`), and rows and a split (`rows`).
Columns that the user did not name are recognised (`column_guess`), and some are made from others (`cells`).
A user's own rows first get their final labels (`labels`) and a task (`task_guess`).
"""
