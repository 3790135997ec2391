"""The alert rules."""

import yaml

from harness.monitoring import MONITORING

RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]
SERVER_RULES = [rule for rule in RULES if "slicewise_rebalance_" not in rule["expr"]]
