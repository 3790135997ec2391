"""Tests that need no control plane. A package, so that its files may share names with e2e's."""
