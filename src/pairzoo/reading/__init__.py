"""Read pairs from files in the forms in which people save them.

The steps are: decode a file to lines (`text`), find the table in it (`formats`), identify the columns (`columns`), turn
each record into a `Row` (`rows`), and interpret the labels to get a `Split` (`splits`). A user's own rows
are first given their final labels (`relabelling`) and checked (`stray_labels`, `losses`).
"""
