// A fake API server, for sizes and event rates past a real one's on a small machine.
// A second, plain listener lets the benchmark steer it.

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const writeBytes = 64 << 10

type apiServer struct {
	*history
	eventsPerSecond atomic.Int64
	relist          atomic.Pointer[relist] // the next one to force
}

// A relist is forced by expiring every watch.
type relist struct {
	expired  chan struct{}
	began    atomic.Int64   // when the first page was asked for, in Unix nanoseconds
	watching sync.WaitGroup // until nodes and pods are watched again
	previous *relist
	nodes    sync.Once
	pods     sync.Once
}

func intParameter(r *http.Request, name string, fallback int) int {
	if value, err := strconv.Atoi(r.FormValue(name)); err == nil {
		return value
	}
	return fallback
}

func (s *apiServer) serveCollection(kind string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("watch") != "" {
			s.watch(w, r, kind)
		} else {
			s.list(w, r, kind)
		}
	}
}

// list takes continue tokens of the form VERSION-OFFSET.
func (s *apiServer) list(w http.ResponseWriter, r *http.Request, kind string) {
	if forced := s.relist.Load().previous; forced != nil {
		forced.began.CompareAndSwap(0, time.Now().UnixNano())
	}
	version, start, limit := s.version(), 0, intParameter(r, "limit", 1<<40)
	fmt.Sscanf(r.FormValue("continue"), "%d-%d", &version, &start)

	var pods []pod
	var count, total int
	switch kind {
	case "Pod":
		pods, total = s.page(start, limit)
		count = len(pods)
	case "ResourceClaim":
		if throughDRA { // Its pages are those of the pods, and so are not full.
			pods, total = s.page(start, limit)
			pods = slices.DeleteFunc(pods, func(p pod) bool { return !p.hasClaim() })
			count = len(pods)
		}
	case "Node":
		count, total = min(limit, s.nodes-start), s.nodes
	default:
		total = draCount(kind, s.nodes)
		count = min(limit, total-start)
	}
	text := make([]byte, 0, 2*writeBytes)
	text = fmt.Appendf(text, `{"kind":"%sList","apiVersion":"%s",`, kind, apiVersionOf(kind))
	text = fmt.Appendf(text, `"metadata":{"resourceVersion":"%d"`, version)
	if next := start + limit; next < total {
		text = fmt.Appendf(text, `,"continue":"%d-%d"`, version, next)
	}
	text = append(text, `},"items":[`...)
	for i := range count {
		if i > 0 {
			text = append(text, ',')
		}
		switch kind {
		case "Pod":
			text = appendPod(text, pods[i], withoutKind, version)
		case "ResourceClaim":
			text = appendClaim(text, pods[i], withoutKind, version)
		case "Node":
			text = appendNode(text, start+i, withoutKind, version)
		default:
			text = appendDRAItem(text, kind, start+i, version)
		}
		text = writeIfFull(w, text)
	}
	w.Write(append(text, "]}\n"...))
}

func writeIfFull(w http.ResponseWriter, text []byte) []byte {
	if len(text) < writeBytes {
		return text
	}
	w.Write(text)
	return text[:0]
}

func appendEvent(text []byte, e event, version int) []byte {
	text = append(append(append(text, `{"type":"`...), e.change...), `","object":`...)
	if e.text != nil {
		text = append(text, bytes.Replace(e.text, []byte("@version@"), []byte(strconv.Itoa(version)), 1)...)
	} else if e.kind == "ResourceClaim" {
		text = appendClaim(text, e.pod, withKind, version)
	} else if e.kind == "Node" {
		text = appendNode(text, e.pod.node, withKind, version)
	} else {
		text = appendPod(text, e.pod, withKind, version)
	}
	return append(text, "}\n"...)
}

const expiry = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure",` +
	`"message":"too old resource version","reason":"Expired","code":410}}` + "\n"

func (s *apiServer) watch(w http.ResponseWriter, r *http.Request, kind string) {
	const eventsAtOnce = 1000 // so that a long backlog does not outlast the timeout
	next := s.relist.Load()
	next.previous.noteWatch(kind)
	version := intParameter(r, "resourceVersion", s.version())
	timeout := time.After(time.Duration(intParameter(r, "timeoutSeconds", 600)) * time.Second)
	backlog := make(chan struct{})
	close(backlog)

	for text := []byte{}; ; text = text[:0] {
		events, more := s.since(version)
		if len(events) > eventsAtOnce {
			events, more = events[:eventsAtOnce], backlog
		}
		for _, e := range events {
			if version++; kind == e.kind {
				text = writeIfFull(w, appendEvent(text, e, version))
			}
		}
		w.Write(text)
		w.(http.Flusher).Flush()
		select {
		case <-more:
		case <-next.expired:
			fmt.Fprint(w, expiry)
			return
		case <-timeout:
			return
		case <-r.Context().Done():
			return
		}
	}
}

func (forced *relist) noteWatch(kind string) {
	switch {
	case forced == nil || forced.began.Load() == 0:
	case kind == "Node":
		forced.nodes.Do(forced.watching.Done)
	case kind == "Pod":
		forced.pods.Do(forced.watching.Done)
	}
}

// forceRelist replies, once the client watches again, with when it began and ended listing.
func (s *apiServer) forceRelist(w http.ResponseWriter, r *http.Request) {
	forced := s.relist.Load()
	forced.watching.Add(2)
	s.relist.Store(&relist{expired: make(chan struct{}), previous: forced})
	close(forced.expired)
	forced.watching.Wait()
	json.NewEncoder(w).Encode([]int64{forced.began.Load(), time.Now().UnixNano()})
}

// churnSteadily keeps to the rate by the clock, however late it is woken.
func (s *apiServer) churnSteadily() {
	last, owed := time.Now(), 0.0
	for range time.Tick(4 * time.Millisecond) {
		now := time.Now()
		owed += now.Sub(last).Seconds() * float64(s.eventsPerSecond.Load())
		last = now
		if count := int(owed); count > 0 {
			s.churn(count)
			owed -= float64(count)
		}
	}
}

func (s *apiServer) controls() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /relist", s.forceRelist)
	mux.HandleFunc("POST /rate", func(w http.ResponseWriter, r *http.Request) {
		s.eventsPerSecond.Store(int64(intParameter(r, "events", 0)))
	})
	mux.HandleFunc("POST /burst", func(w http.ResponseWriter, r *http.Request) {
		s.churn(intParameter(r, "events", 0))
	})
	mux.HandleFunc("POST /add", func(w http.ResponseWriter, r *http.Request) {
		var pods []json.RawMessage
		must(0, json.NewDecoder(r.Body).Decode(&pods))
		s.add(pods)
	})
	mux.HandleFunc("POST /create", func(w http.ResponseWriter, r *http.Request) {
		s.create(arrival(intParameter(r, "arrival", 0)))
	})
	mux.HandleFunc("POST /bind", func(w http.ResponseWriter, r *http.Request) {
		s.bind(arrival(intParameter(r, "arrival", 0)), intParameter(r, "node", unbound))
	})
	return mux
}

func runAPIServer(flags *flag.FlagSet, arguments []string) error {
	port := flags.Int("port", 0, "where to serve the API")
	control := flags.Int("control", 0, "where to take orders")
	nodes := flags.Int("nodes", 0, "the cluster's size")
	certificate := flags.String("certificate", "", "a PEM file")
	key := flags.String("key", "", "a PEM file")
	addClusterFlag(flags)
	flags.Parse(arguments)

	s := &apiServer{history: newHistory(*nodes)}
	s.relist.Store(&relist{expired: make(chan struct{})})
	stencils()
	go s.churnSteadily()

	http.HandleFunc("PATCH /api/v1/namespaces/{namespace}/pods/{name}/status", func(http.ResponseWriter, *http.Request) {})
	http.Handle("GET /api/v1/nodes", s.serveCollection("Node"))
	http.Handle("GET /api/v1/pods", s.serveCollection("Pod"))
	http.Handle("GET /api/v1/namespaces/{namespace}/configmaps", s.serveCollection("ConfigMap"))
	http.Handle("GET /api/v1/namespaces", s.serveCollection("Namespace"))
	http.Handle("GET /api/v1/persistentvolumes", s.serveCollection("PersistentVolume"))
	http.Handle("GET /api/v1/persistentvolumeclaims", s.serveCollection("PersistentVolumeClaim"))
	http.Handle("GET /apis/batch/v1/jobs", s.serveCollection("Job"))
	http.Handle("GET /apis/policy/v1/poddisruptionbudgets", s.serveCollection("PodDisruptionBudget"))
	for resource, kind := range map[string]string{
		"deviceclasses": "DeviceClass", "resourceclaims": "ResourceClaim",
		"resourceclaimtemplates": "ResourceClaimTemplate", "resourceslices": "ResourceSlice",
	} {
		http.Handle("GET /apis/"+draVersion+"/"+resource, s.serveCollection(kind))
	}
	failed := make(chan error)
	go func() { failed <- http.ListenAndServeTLS(loopback(*port), *certificate, *key, nil) }()
	go func() { failed <- http.ListenAndServe(loopback(*control), s.controls()) }()
	return <-failed
}
