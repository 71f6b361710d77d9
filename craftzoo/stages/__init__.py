"""`craftzoo run`: a sequence of craftzoo commands that resumes where it stopped."""
