"""One loop over recordings: find them, share them out, resume, and record failures."""
