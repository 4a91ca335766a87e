"""From files as people save them to pairs: text, then a table, then rows, then a labelled split."""
