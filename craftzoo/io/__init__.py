"""Reading and writing files and URLs: what every other folder uses."""
