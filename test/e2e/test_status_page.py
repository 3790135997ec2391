"""The status page of a live cluster."""

from common.status_cluster import objects
from harness import cpu_node, pod, wait_until, whole_node
from harness.api_proxy import ApiProxy


def test_the_page_follows_the_cluster(page, cluster, start_slicewise, start_scheduler):
    cluster.create(*objects())
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    page.open(slicewise.url)
    page.click("#waiting a")

    cluster.place(pod("notebook", 1, accept="mps"))
    page.wait_for("[data-node=mps]", "1 used")
    page.wait_for("#decisions", "default/notebook")
    page.wait_for("#detail", "add 1 more node like big")

    cluster.delete(pod("huge"))
    cluster.create(pod("huge", 7, memory="64Mi"))
    for place in ["#waiting", "#detail"]:
        page.wait_for(place, "7 × gpu, 1 CPU, 64Mi")
    assert not [error for error in page.errors() if "api/explain" not in error]

    slicewise.stop()
    page.wait_for("#trouble", "Not up to date: slicewise does not answer. These figures are from")
    assert len(page.texts(".tile")) == 7
    assert "7 × gpu" in page.texts("#detail")[0]
    page.click("[data-node=big]")
    page.wait_for("#detail", "Not known yet: slicewise does not answer.")
    assert "Failed to fetch" not in page.texts("body")[0]
    assert (page.style("main", "opacity"), page.style("#trouble", "position")) == ("0.5", "sticky")


def test_every_decision_is_found_with_its_node(page, cluster, start_slicewise, start_scheduler):
    cluster.create(whole_node("a", 8), whole_node("b", 8), cpu_node("c"), cpu_node("d"))
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    trainer_node = cluster.place(pod("trainer", 1))
    nodes = cluster.place_all([pod(f"web-{index:03}", cpu="10m") for index in range(120)])
    page.open(slicewise.url)

    page.expect("#decisions td a", ["default/trainer", trainer_node])
    for number in 2, 3:
        page.follow("#other-decisions", "Next")
        page.wait_for("#other-decisions .pages", f"Page {number}")
    page.search("web-000")
    page.expect("#other-decisions td a", ["default/web-000", nodes[0]])
    page.follow("#other-decisions", "default/web-000")
    for text in f"On {nodes[0]}", "Requests: no GPU, 0.01 CPU", "Last decision":
        page.wait_for("#detail", text)

    def bound():
        made = slicewise.get("/api/decisions?gpus=false&limit=200").json()["decisions"]
        return [each["bound"] for each in sorted(made, key=lambda each: each["pod"])]

    wait_until(lambda: bound() == nodes, "every pod's node in its decision")
    assert slicewise.get("/api/decisions?gpus=maybe").status == 400


def test_a_decision_has_the_node_of_a_pod_that_was_bound_first(cluster, start_slicewise):
    cluster.create(cpu_node("a"), cpu_node("b"), pod("web", node="b"))
    as_asked = cluster.get(pod("web"))
    del as_asked["spec"]["nodeName"]
    slicewise = start_slicewise()

    slicewise.prioritize(as_asked, ["a", "b"])

    (made,) = slicewise.get("/api/decisions").json()["decisions"]
    assert made["bound"] == "b"


def test_the_last_decision_is_not_an_earlier_pods(page, cluster, start_slicewise):
    cluster.create(whole_node("a", 8), pod("db-0", 1))
    slicewise = start_slicewise()
    slicewise.filter(cluster.get(pod("db-0")), ["a"])
    page.open(f"{slicewise.url}#pod=default/db-0")
    page.wait_for("#detail", "Last decision: ")

    cluster.delete(pod("db-0"))
    cluster.create(pod("db-0", 2))

    page.wait_for("#detail", "2 × gpu")
    assert "Last decision" not in page.texts("#detail")[0]


def test_a_kubelets_rejection_shows_for_the_pod_its_node_and_the_next_pod(
    page, cluster, start_slicewise
):
    cluster.create(whole_node("a", 8), pod("next", 1))
    slicewise = start_slicewise()
    cluster.create(pod("dead", 1, node="a"))
    failed = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "GPU 0 is lost"}
    cluster.api.patch("/api/v1/namespaces/default/pods/dead/status", {"status": failed})
    page.open(slicewise.url)
    page.wait_for("#rejecting", "GPU 0 is lost")

    for address, text in [
        ("node=a", "8 ×"),
        ("pod=default/next", "Waiting for"),
        ("pod=default/dead", "Rejected by the kubelet of a"),
    ]:
        page.open(f"{slicewise.url}#{address}")
        page.wait_for("#detail", text)
        assert "GPU 0 is lost" in page.texts("#detail")[0]


def test_a_refresh_keeps_selected_text(page, cluster, start_slicewise):
    cluster.create(whole_node("a", 8), pod("early", 9), pod("kept", 9))
    slicewise = start_slicewise()
    page.open(f"{slicewise.url}#pod=default/kept")
    page.wait_for("#detail", "Verdict")

    page.select("#waiting tr:last-child a")
    cluster.delete(pod("early"))
    cluster.create(pod("late", 9))
    page.expect("#waiting td a", ["default/kept", "default/late"])
    assert page.selected() == "default/kept"

    page.select("#detail [data-key=Requests]")
    before = page.texts("#detail")
    wait_until(lambda: page.texts("#detail") != before, "a longer wait")
    assert page.selected().strip() == "Requests: 9 × gpu, 1 CPU, 1Gi"

    page.select(".tile b")
    cluster.create(pod("new", 1, node="a"))
    page.wait_for(".tile", "1 used")
    assert page.selected() == "a"


def test_the_time_stands_still_while_the_api_server_is_down(page, cluster, control_plane, serve):
    cluster.create(whole_node("a", 8))
    with ApiProxy(control_plane) as proxy:
        page.open(serve("--kubeconfig", proxy.kubeconfig()).url)

    page.wait_for("#trouble", "the API server was last heard from")
    updated, warning = page.texts("#freshness"), page.texts("#trouble")
    wait_until(lambda: page.texts("#trouble") != warning, "the next refresh")
    assert page.texts("#freshness") == updated
