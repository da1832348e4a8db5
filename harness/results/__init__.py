"""What a run measured, and the folder that keeps it."""
