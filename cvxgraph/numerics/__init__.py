"""Dense and sparse algebra, which knows nothing of problems."""
