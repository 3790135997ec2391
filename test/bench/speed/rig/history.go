// What happens in the generated cluster.

package main

import (
	"encoding/json"
	"math/rand"
	"sync"
)

// Pods placed by the load are deleted when this many more have been, so the cluster's load is steady.
const arrivalsKept = 50

type event struct {
	change string
	kind   string // Of a Node, only pod.node counts. A ResourceClaim is the pod's.
	pod    pod
	text   []byte // A pod that the benchmark wrote, with @version@ to fill in.
}

// A history is the cluster and all its events. Resource version N+1 is the state after N events.
type history struct {
	sync.Mutex
	nodes    int
	pods     []pod
	arrivals []pod
	used     []uint8 // the cards that claims hold on each node
	events   []event
	nextID   int
	random   *rand.Rand
	grown    chan struct{} // closed and replaced when there are new events
}

func newHistory(nodes int) *history {
	pods, used := populate(nodes), make([]uint8, nodes)
	for i, p := range pods {
		if p.hasClaim() {
			pods[i].cards = takeCards(&used[p.node], shapes[p.shape].Units)
		}
	}
	return &history{
		nodes: nodes, pods: pods, used: used, nextID: len(pods),
		random: rand.New(rand.NewSource(3)), grown: make(chan struct{}),
	}
}

func (h *history) version() int {
	h.Lock()
	defer h.Unlock()
	return len(h.events) + 1
}

// since returns the events after a version, and a channel that closes when there are more.
func (h *history) since(version int) ([]event, <-chan struct{}) {
	h.Lock()
	defer h.Unlock()
	return h.events[min(version-1, len(h.events)):], h.grown
}

// page returns a copy of some pods as they are now, and how many there are in all. A list is thus
// no snapshot, but the watch that follows it makes up for that.
func (h *history) page(start, limit int) ([]pod, int) {
	h.Lock()
	defer h.Unlock()
	page := append([]pod{}, h.pods[start:min(start+limit, len(h.pods))]...)
	if start+limit >= len(h.pods) {
		page = append(page, h.arrivals...)
	}
	return page, len(h.pods)
}

func (h *history) record(change, kind string, p pod) {
	if kind != "ResourceClaim" || p.hasClaim() {
		h.events = append(h.events, event{change: change, kind: kind, pod: p})
	}
}

func (h *history) remove(p pod) {
	h.record("DELETED", "Pod", p)
	h.record("DELETED", "ResourceClaim", p)
}

func (h *history) announce() {
	close(h.grown)
	h.grown = make(chan struct{})
}

// churn adds `count` events. About half replace pods; the rest update a pod's or a node's status.
func (h *history) churn(count int) {
	h.Lock()
	defer h.Unlock()
	for end := len(h.events) + count; len(h.events) < end; {
		p := &h.pods[h.random.Intn(len(h.pods))]
		switch draw := h.random.Intn(100); {
		case draw < 3:
			h.record("MODIFIED", "Node", *p)
		case draw < 36 && len(h.events)+2 <= end:
			old := *p
			*p = successor(h.random, old, h.nextID)
			h.nextID++
			h.remove(old)
			h.record("ADDED", "ResourceClaim", *p)
			h.record("ADDED", "Pod", *p)
		default:
			h.record("MODIFIED", "Pod", *p)
		}
	}
	h.announce()
}

// add shows pods in the watch only.
func (h *history) add(pods []json.RawMessage) {
	h.Lock()
	defer h.Unlock()
	for _, text := range pods {
		h.events = append(h.events, event{change: "ADDED", kind: "Pod", text: text})
	}
	h.announce()
}

// create shows a pod that is about to be scheduled, and its claim if it has one.
func (h *history) create(p pod) {
	h.Lock()
	defer h.Unlock()
	h.record("ADDED", "ResourceClaim", p)
	h.record("ADDED", "Pod", p)
	h.announce()
}

// bind shows a pod on its node. Without a node, its owner gives up on it.
func (h *history) bind(p pod, node int) {
	h.Lock()
	defer h.Unlock()
	if node != unbound && p.hasClaim() {
		if p.cards = takeCards(&h.used[node], shapes[p.shape].Units); p.cards == 0 {
			panic("slicewise chose a node with too few free cards")
		}
	}
	if p.node = node; node == unbound {
		h.remove(p)
	} else {
		h.record("MODIFIED", "ResourceClaim", p)
		h.record("MODIFIED", "Pod", p)
		h.arrivals = append(h.arrivals, p)
	}
	if len(h.arrivals) > arrivalsKept {
		oldest := h.arrivals[0]
		h.remove(oldest)
		h.used[oldest.node] &^= oldest.cards
		h.arrivals = h.arrivals[1:]
	}
	h.announce()
}
