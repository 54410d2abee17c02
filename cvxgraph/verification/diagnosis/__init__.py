"""Why and where a candidate fails. No verdict rests on this."""
