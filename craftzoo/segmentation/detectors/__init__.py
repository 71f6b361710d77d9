"""The detectors behind the methods of `catalogue`, and what several of them share."""
