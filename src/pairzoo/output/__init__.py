"""Output for people: the console, tables, pages and figures."""
