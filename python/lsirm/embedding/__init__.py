"""The model as other tools want it: a log density, and a scikit-learn transformer."""
