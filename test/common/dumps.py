"""Objects as `kubectl get -o json` prints them."""

import json


def dump(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def save(folder, items):
    path = folder / "dump.json"
    path.write_text(dump(*items))
    return path
