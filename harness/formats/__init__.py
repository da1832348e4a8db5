"""Everything that is stored, or sent from one process to another."""
