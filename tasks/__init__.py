"""What nox runs, one module for each job. `noxfile.py` imports them all."""
