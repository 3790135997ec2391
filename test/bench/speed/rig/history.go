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
	isNode bool // Then only pod.node counts.
	pod    pod
	text   []byte // A pod that the benchmark wrote, with @version@ to fill in.
}

// A history is the cluster and all its events. Resource version N+1 is the state after N events.
type history struct {
	sync.Mutex
	nodes    int
	pods     []pod
	arrivals []pod
	events   []event
	nextID   int
	random   *rand.Rand
	grown    chan struct{} // closed and replaced when there are new events
}

func newHistory(nodes int) *history {
	pods := populate(nodes)
	return &history{
		nodes: nodes, pods: pods, nextID: len(pods),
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
			h.events = append(h.events, event{change: "MODIFIED", isNode: true, pod: *p})
		case draw < 36 && len(h.events)+2 <= end:
			old := *p
			*p = successor(h.random, old, h.nextID)
			h.nextID++
			h.events = append(h.events, event{change: "DELETED", pod: old}, event{change: "ADDED", pod: *p})
		default:
			h.events = append(h.events, event{change: "MODIFIED", pod: *p})
		}
	}
	h.announce()
}

// add shows pods in the watch only.
func (h *history) add(pods []json.RawMessage) {
	h.Lock()
	defer h.Unlock()
	for _, text := range pods {
		h.events = append(h.events, event{change: "ADDED", text: text})
	}
	h.announce()
}

// bind shows a pod pending and then on its node. Without a node, its owner gives up on it.
func (h *history) bind(p pod, node int) {
	h.Lock()
	defer h.Unlock()
	h.events = append(h.events, event{change: "ADDED", pod: p})
	if p.node = node; node == unbound {
		h.events = append(h.events, event{change: "DELETED", pod: p})
	} else {
		h.events = append(h.events, event{change: "MODIFIED", pod: p})
		h.arrivals = append(h.arrivals, p)
	}
	if len(h.arrivals) > arrivalsKept {
		h.events = append(h.events, event{change: "DELETED", pod: h.arrivals[0]})
		h.arrivals = h.arrivals[1:]
	}
	h.announce()
}
