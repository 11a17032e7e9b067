"""The way of every call. `chain.py` lists the stages in order, and `stages/` has one file for each."""
