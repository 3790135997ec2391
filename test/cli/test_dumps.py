"""Dumps as people save them give the same answer as clean ones."""

import json

import pytest
import yaml

from harness import pod, reference, run_slicewise, whole_node

COMMAND = "kubectl get nodes,pods -A -o json"
NODES = reference.nodes()
PODS = [*reference.inference_pods(), pod("p", 1, resource=reference.MIG_1G, cpu=30)]
OTHERS = [
    {"kind": "Service", "metadata": {"name": "p"}},
    {"kind": "Deployment", "metadata": {"name": "d"}, "spec": {"template": PODS[0]}},
]


def listed(items, kind="List"):
    return {"apiVersion": "v1", "items": items, "kind": kind}


def as_json(items):
    return json.dumps(listed(items), indent=4) + "\n"


def without_kinds(items, kind):
    return json.dumps(listed([{**item, "kind": None} for item in items], kind))


SHAPES = {
    "json": [as_json(NODES + PODS)],
    "yaml": [yaml.safe_dump(listed(NODES + PODS))],
    "documents": [yaml.safe_dump_all(NODES + PODS, explicit_start=True)],
    "appended": [as_json(PODS) + as_json(NODES)],
    "json-lines": ["\n".join(map(json.dumps, NODES + PODS))],
    "raw-api": [without_kinds(NODES, "NodeList"), without_kinds(PODS, "PodList")],
    "files": [yaml.safe_dump(listed(PODS)), as_json([]), as_json(NODES)],
    "overlapping": [as_json(NODES + PODS), as_json(PODS)],
    "other-kinds": [as_json(OTHERS + NODES + PODS)],
}
ENCODINGS = {
    "plain": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


@pytest.fixture
def explain(tmp_path):
    def run(texts, encode=str.encode):
        arguments = []
        for index, text in enumerate(texts):
            (tmp_path / str(index)).write_bytes(encode(text))
            arguments += ["--snapshot", tmp_path / str(index)]
        return run_slicewise("explain", "default/p", *arguments)

    return run


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_form_gives_the_same_answer(explain, shape, encoding):
    done = explain(SHAPES[shape], ENCODINGS[encoding])

    assert "lower the cpu request to 23980m" in done.stdout
    assert (done.stdout, done.stderr) == (explain(SHAPES["json"]).stdout, "")


def version(item, uid, revision):
    return {**item, "metadata": {**item["metadata"], "uid": uid, "resourceVersion": str(revision)}}


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_the_newest_version_wins_where_dumps_overlap(explain, order):
    old = [version(whole_node("n", 2), "n", 7), version(pod("db-0", 2, node="n"), "first", 9)]
    new = [version(whole_node("n", 8), "n", 10), version(pod("db-0", 3, node="n"), "second", 11)]

    done = explain([as_json([*old, pod("p", 1)]), as_json(new)][::order])

    assert "5 of 8 whole GPUs free" in done.stdout


@pytest.mark.parametrize(
    "text",
    [
        as_json(PODS),
        as_json(NODES),
        "",
        "NAME    STATUS   ROLES\nqcs04   Ready    <none>\n",
        "NAMESPACE   NAME   READY\ndefault     p      0/1\n",
        "node/qcs04   Ready    <none>\n",
        "Name:               qcs04\nRoles:              <none>\n",
    ],
    ids=["no nodes", "no pods", "empty", "table", "pod table", "no headers", "describe"],
)
def test_the_wrong_dump_is_told_the_right_command(explain, text):
    done = explain([text])

    assert done.returncode == 1
    assert COMMAND in done.stderr
