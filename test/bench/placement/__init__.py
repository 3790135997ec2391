"""Placement quality, in the simulator and through a real kube-scheduler."""
