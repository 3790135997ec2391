"""What the tests in test/cli and test/e2e share."""
