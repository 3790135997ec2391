"""The status page of a live cluster."""

from common.status_cluster import objects
from harness import cpu_node, pod, wait_until, whole_node


def test_the_page_follows_the_cluster(page, cluster, start_slicewise, start_scheduler):
    cluster.create(*objects())
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    page.open(slicewise.url)
    page.click("#waiting a")

    cluster.place(pod("notebook", 1, accept="mps"))
    page.wait_for("[data-node=mps]", "1 used")
    page.wait_for("#decisions", "default/notebook")
    page.wait_for("#detail", "default/train")

    cluster.delete(pod("huge"))
    cluster.create(pod("huge", 7, memory="64Mi"))
    for place in ["#waiting", "#detail"]:
        page.wait_for(place, "7 × gpu, 1 CPU, 64Mi")
    assert not [error for error in page.errors() if "api/explain" not in error]

    slicewise.stop()
    page.wait_for("#trouble", "Not up to date: slicewise does not answer. These figures are from")
    assert len(page.texts(".tile")) == 7
    assert (page.style("main", "opacity"), page.style("#trouble", "position")) == ("0.5", "sticky")


def test_every_decision_is_found_with_its_node(page, cluster, start_slicewise, start_scheduler):
    cluster.create(whole_node("a", 8), whole_node("b", 8), cpu_node("c"), cpu_node("d"))
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    trainer_node = cluster.place(pod("trainer", 1))
    nodes = cluster.place_all([pod(f"web-{index:03}", cpu="10m") for index in range(120)])
    page.open(slicewise.url)

    page.expect("#decisions td a", ["default/trainer", trainer_node])
    page.search("web-000")
    page.expect("#other-decisions td a", ["default/web-000", nodes[0]])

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
