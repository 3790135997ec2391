# Apart from `make test`, since some hosts forbid user namespaces.
# TESTS narrows the run: make test-kubelet TESTS='-k failover'
.PHONY: test-kubelet
test-kubelet:
	@test/setup/packages.sh kubelet
	@$(MAKE) -j$(JOBS) all
	@SLICEWISE=$(BUILD)/slicewise PYTHON=$(PYTHON) test/kubelet/run.sh $(TESTS)
ifndef TESTS
	@SLICEWISE=$(BUILD)/slicewise $(PYTHON) -m pytest -q test/e2e/test_prometheus_service.py
endif
