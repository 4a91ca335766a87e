"""The GPU check. It needs neither a network nor an installed pairzoo, so it imports pairzoo only in other processes."""
