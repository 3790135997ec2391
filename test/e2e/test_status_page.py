"""The status page of a live cluster."""

from common.status_cluster import objects
from harness import pod


def test_the_page_follows_the_cluster(page, cluster, start_slicewise, start_scheduler):
    cluster.create(*objects())
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    page.open(slicewise.url)
    page.click("summary")

    cluster.place(pod("notebook", 1, accept="mps"))
    page.wait_for("[data-node=mps]", "1 used")
    page.wait_for("#decisions", "default/notebook")
    page.wait_for("details[open]", "default/train")
    assert page.errors() == []

    slicewise.stop()
    page.wait_for("#trouble", "Not up to date")
    assert len(page.texts(".tile")) == 7
