"""A long run of churn and random faults, against a real control plane."""
