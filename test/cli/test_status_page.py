"""The status page, served and saved, in headless Chromium.

Each test leaves a wide and a narrow screenshot in its temporary folder.
"""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from common.dumps import save
from common.status_cluster import mig_invalid_node, objects
from common.waiting_work import SCATTERED, kai_cluster, queued_cluster
from harness import cpu_node, dra, pod, run_slicewise, time_sliced_node, whole_node
from harness.nodes import GPU
from harness.other_systems import hami_node, machine_node

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;#?%"


@pytest.fixture(params=["served", "saved"])
def show(request, page, serve, tmp_path):
    """Open the page on the given objects, from a server or from `status --html`."""

    def open_on(items):
        dump = save(tmp_path, items)
        if request.param == "served":
            page.open(serve("--snapshot", dump).url)
        else:
            saved = tmp_path / "status.html"
            saved.write_text(run_slicewise("status", "--html", "--snapshot", dump).stdout)
            page.open(saved.as_uri())

    return open_on


def test_the_page_says_in_words_what_it_shows_in_colour(show, page):
    show(objects())

    assert "6 scattered, 2 short of CPU" in page.texts("#summary")[0]
    assert page.texts("#models td")[1:] == ["11", "7 of 11", "3 of 5", "1 of 2", "0 of 1"]
    assert page.texts("#namespaces td")[5:8] == ["team", "0.25", "0.25 time-sliced"]
    assert "whole: 2 used, 6 free" in page.texts("[data-node=big]")[0]
    assert page.texts("[data-node=sliced] .device") == ["~2/4", "~1/4"]
    assert page.texts("[data-node=broken] .device") == ["W", "×"]
    assert "team/strict" in page.texts("#breaches")[0]

    page.click("[data-node=sliced]")
    page.wait_for("#detail", "ReplicaSet/web")
    assert "estimate" in page.texts("#detail")[0]
    page.click("#detail .close")
    page.expect("#detail:not([hidden])", [])
    page.click("#waiting a")
    page.wait_for("#detail", "add 1 more node like big")
    assert page.errors() == []


def test_other_systems_cards_are_named_and_have_no_figures(show, page):
    show([*kai_cluster(), hami_node("hami", 1), machine_node("vm", "vm-passthrough", {"pgpu": 2})])

    assert "3 left to another system" in page.texts("#summary")[0]
    assert "1 card held for KAI Scheduler" in page.texts("[data-node=a]")[0]
    assert "shared by HAMi" in page.texts("[data-node=hami]")[0]
    assert "handed to virtual machines" in page.texts("[data-node=vm]")[0]
    assert page.texts("[data-node=hami] .device, [data-node=vm] .alarm") == []
    assert "2000Mi of a GPU (KAI)" in page.texts("#waiting")[0]
    assert page.errors() == []


def test_a_queued_job_is_one_row_with_what_it_lacks(show, page):
    show(queued_cluster())

    assert "300 queued for quota, 2 queued for room" in page.texts("#summary")[0]
    assert page.texts("#waiting td a") == ["Job default/many", "Job default/wide"]
    assert "300 pods of 1 × gpu" in page.texts("#waiting")[0]
    page.click("#waiting tr:last-child a")
    page.wait_for("#detail", SCATTERED)
    assert page.errors() == []


def test_a_node_lists_its_dra_devices_and_their_holders(show, page):
    one = dra.template("one", dra.request())
    devices = dra.resource_slice("a", dra.cards("a", 2))
    holder = dra.claiming(pod("train", node="a"), one)
    show([whole_node("a", 0), devices, *dra.device_classes(), one, holder])

    page.click("[data-node=a]")
    page.wait_for("#detail", "Held by")

    cells = page.texts("#detail td")
    assert cells[:5] == ["gpu-0", "whole", "default/train", "gpu-1", "whole"]
    assert page.errors() == []


def test_a_pod_on_an_unhealthy_device_is_listed_with_it(show, page):
    report = [{"name": GPU, "resources": [{"resourceID": HOSTILE, "health": "Unhealthy"}]}]
    status = {"containerStatuses": [{"allocatedResourcesStatus": report}]}
    sick = {**pod("sick", 1, node="a"), "status": status}
    show([whole_node("a", 2), sick, pod("well", 1, node="a")])

    (listed,) = page.texts("#unhealthy")
    assert "default/sick" in listed and f"{HOSTILE} (unhealthy)" in listed and "well" not in listed


def test_small_amounts_and_dead_cards_are_shown_as_they_are(show, page):
    dead = time_sliced_node("dead", cards=2, replicas=4)
    dead["status"]["allocatable"]["nvidia.com/gpu"] = "4"
    show([
        dead,
        mig_invalid_node("invalid"),
        {**whole_node("closed", 8), "spec": {"unschedulable": True}},
        *(pod(f"web-{index}", 1, node="dead") for index in range(3)),
        pod("small", 9, memory="64Mi"),
    ])

    assert page.texts("[data-node=dead] .device") == ["~3/4", "×"]
    assert "mig invalid" in page.texts("[data-node=invalid]")[0]
    assert "1 CPU, 64Mi" in page.texts("#waiting")[0]
    assert re.search(r"8\.25\s*free\s+including 8 on nodes that take no", page.texts("#summary")[0])


def test_search_finds_nodes_pods_namespaces_and_owners(show, page):
    show(objects())

    for words, nodes, running, waiting in [
        ("WHOLE memory", ["no-memory"], [], []),
        ("huge", [], [], ["default/huge"]),
        ("team/", ["sliced"], ["team/strict"], []),
        ("replicaset/TRAINER default", ["big"], ["default/train"], []),
    ]:
        page.search(words)
        page.expect(".tile b", nodes)
        page.expect("#running td:first-child", running)
        page.expect("#waiting td:first-child", waiting)


def test_each_view_has_an_address_that_survives_reload_and_back(show, page):
    show(objects())
    page.search("web")
    page.expect(".tile b", ["sliced"])
    page.click("#running a")
    page.expect("#detail h2", ["default/web-1"])
    page.click("#detail p a")
    page.expect("#detail h2", ["sliced"])

    assert page.browser.current_url.endswith("#search=web&node=sliced")
    page.browser.refresh()
    page.wait_for("#detail", "team/strict")
    page.expect(".tile b", ["sliced"])
    page.browser.back()
    page.expect("#detail h2", ["default/web-1"])
    page.browser.back()
    page.expect("#detail:not([hidden])", [])
    page.browser.back()
    page.expect("#node-count", ["7"])
    assert page.errors() == []


def test_a_saved_copy_gives_its_time_cluster_and_filter(page, tmp_path):
    dump = save(tmp_path, objects())
    saved = tmp_path / "status.html"
    done = run_slicewise("status", "--html", "--snapshot", dump, "-n", "team", "-l", "pool")
    saved.write_text(done.stdout)
    page.open(saved.as_uri() + "#node=big")

    assert re.fullmatch(
        rf"Saved on [\d-]+ at [\d:]+ UTC from the snapshot {re.escape(str(dump))}; "
        "only nodes with pool; only pods of the namespace team",
        page.texts("#freshness")[0],
    )
    page.wait_for("#detail", "lists only the pods of the namespace team")
    assert "No GPU pods" not in page.texts("#detail")[0]


def test_hostile_text_stays_text(show, page):
    show([
        whole_node(HOSTILE, 2, labels={"nvidia.com/gpu.product": HOSTILE}),
        pod(HOSTILE, 1, node=HOSTILE, workload=HOSTILE, accept="mig"),
        pod(f"waiting{HOSTILE}", 1, accept=HOSTILE, spec={"nodeSelector": {"a": HOSTILE}}),
    ])
    page.click(".tile")
    for place in [".tile b", ".tile small", "#detail td", "#breaches", "#fits", "#models"]:
        page.wait_for(place, HOSTILE)
    page.click("#waiting a")
    page.wait_for("#detail h2", f"waiting{HOSTILE}")
    page.wait_for("#detail table", HOSTILE)
    page.search(HOSTILE)
    page.wait_for("#running", HOSTILE)
    assert page.texts("img") == []
    assert page.errors() == []


def test_the_policy_stops_any_other_script(show, page):
    show(objects())
    page.browser.execute_script("document.body.setAttribute('style', 'display: none')")
    with pytest.raises(Exception, match="Trusted"):
        page.browser.execute_script("document.body.innerHTML = '<p>'")

    assert any("Content Security Policy" in error for error in page.errors())


def test_five_thousand_nodes_stay_usable(show, page):
    items = []
    for index in range(5000):
        name = f"node-{index:04}"
        items.append(whole_node(name, 8) if index % 700 < 500 else time_sliced_node(name, 2, 4))
        items.append(pod(f"on-{name}", index * index % 9, node=name))
    show([*items, *(pod(f"waiting-{index:03}", 9) for index in range(150))])

    assert len(page.texts("#map .cell")) == 5000
    page.click("[data-node=node-0001]")
    page.wait_for("#detail", "on-node-0001")
    page.search("on-node-4999")
    page.expect(".tile b", ["node-4999"])
    page.expect("#running td:first-child", ["default/on-node-4999"])
    page.search("waiting-149")
    page.expect("#waiting a", ["default/waiting-149"])
    page.click("#waiting a")
    page.wait_for("#detail", "9 × gpu")
    page.search("default/")
    page.wait_for("#running h2", "3,333")
    assert page.texts("#running td a")[0] == "default/on-node-0001"
    assert page.errors() == []


def uneven_cluster():
    """A pod waits for 8 GPUs. Most nodes have none free or one, and node-150 has seven."""
    items = [pod("large", 8)]
    for index in range(200):
        name = f"node-{index:03}"
        used = 1 if index == 150 else 7 + index % 2
        items += [whole_node(name, 8), pod(f"on-{name}", used, node=name)]
    return items


def test_the_nodes_that_strand_most_stand_out(show, page):
    show(uneven_cluster())
    cells = [f"[data-node=node-{index}]" for index in (150, 152, 151)]

    assert [page.texts(cell)[0] for cell in cells] == ["7", "1", "W"]
    assert len({page.style(cell, "box-shadow") for cell in cells}) == 3

    page.click("#views a")
    page.expect("#table tr:nth-child(2) a", ["node-150"])
    page.click("#table th:first-child a")
    page.expect("#table tr:nth-child(2) a", ["node-000"])
    page.follow("#table", "Next")
    page.browser.refresh()
    page.expect("#table tr:nth-child(2) a", ["node-100"])


def test_the_keyboard_reaches_every_node(show, page):
    show(uneven_cluster())

    page.press("/")
    page.expect_focus("#search")
    page.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.END, Keys.ARROW_LEFT, Keys.ENTER)
    page.expect_focus("#detail")
    page.wait_for("#detail", "on-node-198")
    page.press(Keys.ESCAPE)
    page.expect_focus("[data-node=node-198]")
    page.press(Keys.TAB)
    page.expect_focus("aside *")


def test_a_waiting_pod_shows_all_that_is_known_of_its_wait(show, page):
    message = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu"
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    stuck = pod("stuck", 1, accept="mig", gpu_memory="30Gi")
    stuck["status"] = {"conditions": [{**condition, "message": message}]}
    urgent = {**pod("urgent", 2), "status": {"nominatedNodeName": "a"}}
    for each, hour in (stuck, 9), (urgent, 12):
        each["metadata"]["creationTimestamp"] = f"2026-01-01T{hour:02}:00:00Z"
    show([whole_node("a", 2), pod("low", 2, node="a"), stuck, urgent])

    assert page.texts("#waiting td:last-child") == ["3h", "0s\nnominated to a"]
    page.follow("#waiting", "default/stuck")
    page.wait_for("#detail", f"Its scheduler says: {message}")
    assert re.search("Waiting for 3h.*Needs: [^\n]*30Gi", page.texts("#detail")[0], re.DOTALL)
    page.follow("#waiting", "default/urgent")
    page.wait_for("#detail", "Nominated to: a")
    assert page.errors() == []


def alike_names():
    def on(node, namespace, name, workload):
        return pod(name, 1, node=node, namespace=namespace, workload=workload)

    return [
        whole_node("a-gpu", 8, labels={"nvidia.com/gpu.product": "NVIDIA-A100"}),
        whole_node("gpu", 8, labels={"nvidia.com/gpu.product": "NVIDIA-A10"}),
        on("a-gpu", "automl", "a-web", "web"),
        on("a-gpu", "ml", "b-web", "web-canary"),
        on("gpu", "ml", "web", "web"),
        pod("a-job", 9, namespace="automl"),
        pod("job", 9, namespace="ml"),
    ]


def test_a_link_lists_only_what_has_that_very_name(show, page):
    show(alike_names())

    page.follow("#namespaces", "ml")
    page.expect("#running td:first-child", ["ml/web", "ml/b-web"])
    assert page.texts("#waiting td:first-child") == ["ml/job"]
    assert page.texts("#namespaces td:first-child") == ["ml"]
    page.follow("#running", "ReplicaSet/web")
    page.expect("#running td:first-child", ["ml/web"])
    page.search(Keys.DELETE)
    page.expect("#node-count", ["2"])
    page.follow("#models", "NVIDIA-A10")
    page.expect(".tile b", ["gpu"])
    assert page.texts("#models td:first-child") == ["NVIDIA-A10"]
    assert page.texts("#running td:first-child") == ["ml/web"]
    page.search("state:ready mode:whole node:a-gpu")
    page.expect(".tile b", ["a-gpu"])


def test_an_exact_name_comes_first(show, page):
    show(alike_names())

    for words, selector, expected in [
        ("web", "#running td:first-child", ["ml/web", "automl/a-web", "ml/b-web"]),
        ("job", "#waiting td:first-child", ["ml/job", "automl/a-job"]),
        ("ml", "#running td:first-child", ["ml/web", "ml/b-web", "automl/a-web"]),
        ("gpu", ".tile b", ["gpu", "a-gpu"]),
    ]:
        page.search(words)
        page.expect(selector, expected)
    page.click("#views a")
    page.expect("#table td:first-child", ["gpu", "a-gpu"])


def test_every_row_of_a_long_list_is_on_some_page(show, page):
    items = [whole_node(f"n{index}", 8) for index in range(32)]
    for index in range(250):
        name = f"p{index:03}"
        items.append(pod(name, 1, node=f"n{index % 32}", namespace=f"ns{index:03}", accept="mig"))
        items.append(pod(name, 9))
    show(items)

    for panel, last in [
        ("#waiting", "default/p249"), ("#breaches", "ns249/p249"), ("#namespaces", "default"),
    ]:
        page.follow(panel, "Last")
        page.expect(f"{panel} tr:last-child td:first-child", [last])
    page.search("ns")
    page.wait_for("#running .pages", "Page 1 of 3")
    assert "page" not in page.browser.current_url.partition("#")[2]
    page.follow("#running", "Next")
    page.expect("#running tr:nth-child(2) td:first-child", ["ns100/p100"])
    page.press(Keys.ENTER)
    page.expect("#running tr:nth-child(2) td:first-child", ["ns200/p200"])
    page.browser.get(page.browser.current_url.replace("running-page=3", "running-page=99"))
    page.browser.refresh()
    page.expect("#running tr:nth-child(2) td:first-child", ["ns200/p200"])
    assert page.errors() == []


def test_a_copied_link_keeps_the_search_and_the_order(show, page):
    show(uneven_cluster())
    page.search("node-")
    page.wait_for("#running", "on-node-")
    assert page.target("[data-node=node-007]").endswith("#search=node-&node=node-007")
    page.click("#views a")
    page.wait_for("#table", "Page 1 of 2")
    page.follow("#table", "Node")
    page.wait_for("#table", "Node ↑")

    copied = page.target("#table .pages a")
    page.browser.get("about:blank")
    page.open(copied)

    page.expect("#table tr:nth-child(2) a", ["node-100"])
    assert "search=node-&" in page.browser.current_url


def test_the_figures_are_those_of_status(show, page, tmp_path):
    closed = {**time_sliced_node("closed", cards=8, replicas=48), "spec": {"unschedulable": True}}
    items = [closed, time_sliced_node("open", cards=8, replicas=7), pod("p", 1, node="open")]
    show(items)
    page.click("#views a")

    page.expect("#table td:nth-child(7)", ["8", "7.86"])
    text = run_slicewise("status", "--snapshot", save(tmp_path, items)).stdout
    assert "0.14 used, 15.86 free" in text
    assert page.texts("#summary b")[1:3] == ["0.14", "15.86"]


def holding(name, node, device, request, **result):
    """A pod, and its claim for that device."""
    claim = dra.claim(name, request)
    results = [{"driver": dra.DRIVER, "pool": node, "device": device, **result}]
    holder = dra.claiming(pod(name, node=node), claim)
    reserved = [{"resource": "pods", "uid": holder["metadata"]["uid"]}]
    claim["status"] = {"allocation": {"devices": {"results": results}}, "reservedFor": reserved}
    return [holder, claim]


def test_a_card_that_dynamic_mig_has_partitioned_is_not_unhealthy(show, page):
    show([
        *dra.device_classes(),
        *(cpu_node(name) for name in "ab"),
        *(dra.dynamic_mig_slice(name, 2) for name in "ab"),
        *holding("p", "a", "gpu-0-mig-3g40gb-0", dra.mig_request("3g.40gb")),
    ])

    assert page.texts("[data-node=a] .device") == ["W", *"M" * 7]
    assert page.texts("[data-node=b] .device") == ["W", "W"]


def test_an_unhealthy_card_shows_on_a_full_node(show, page):
    full = whole_node("full", 2)
    full["status"]["allocatable"][GPU] = "1"
    show([full, pod("p", 2, node="full")])

    assert page.texts(".device") == ["W", "×"]


def test_shares_that_claims_hold_are_no_estimate(show, page, tmp_path):
    devices = dra.resource_slice("a", [dra.shareable(each, 4) for each in dra.cards("a", 3)])
    items = [*dra.device_classes(), cpu_node("a"), devices]
    for name, device, shares in ("x", "gpu-0", "1"), ("y", "gpu-2", "2"), ("z", "gpu-2", "1"):
        items += holding(name, "a", device, dra.request(), consumedCapacity={"shares": shares})
    show(items)

    assert page.texts(".device") == ["3/4", "1/4", "0/4"]
    dump = save(tmp_path, items)
    text = run_slicewise("status", "--snapshot", dump).stdout
    assert " 0-2 " in text and "~" not in text
    report = json.loads(run_slicewise("status", "--snapshot", dump, "-o", "json").stdout)
    assert [each["pods"] for each in report["nodes"][0]["pools"][0]["perDevice"]] == [2, 1, 0]


def test_long_names_leave_the_figures_in_view(show, page):
    node = "gke-production_us_central1_a3_highgpu_8g_spot_pool_5f3a9c1e.c.research.internal"
    name = "llama3dot1405binstructfp8predictor00012deployment7c9d8b6f5dx2k9q"
    model = "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition-MIG-1g.24gb-SHARED"
    show([
        whole_node(node, 8, labels={"nvidia.com/gpu.product": model}),
        pod(name, 1, node=node, workload=name, namespace=name[:63], accept="mps"),
        pod(f"{name}2", 9),
    ])
    page.click("#views a")
    page.search("gpu")
    page.wait_for("#running", name)

    for opener, text in ("#table td a", "Owner"), ("#waiting td a", "Verdict"):
        page.click(opener)
        page.wait_for("#detail", text)
        assert page.too_wide() == []
