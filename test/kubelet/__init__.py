"""Tests on real kubelets, which `make test-kubelet` runs in namespaces of their own."""
