"""Us beside our peers, in one run and on one scripted model. Run them with `scripts/bench`."""
