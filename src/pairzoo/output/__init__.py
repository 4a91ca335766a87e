"""Formats output for people to read: console messages, tables, HTML pages and figures."""
