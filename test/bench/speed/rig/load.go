// The load: the calls that kube-scheduler makes for each pod, to every server in turn.
//
// The clock runs from each call's first byte written to its last byte read. Requests are built, and
// replies read, outside it.

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	checkEvery = 50 // Decoding every reply would take longer than all the calls.
	patience   = time.Minute
	eventTime  = time.Millisecond // left for slicewise to take in a new pod or a binding, at nobody's cost
)

type server struct {
	name           string
	connection     net.Conn
	reader         *bufio.Reader
	verdict, score bytes.Buffer
	spare          bytes.Buffer
	passed         []int         // the nodes that the latest filter call left
	took           time.Duration // in the calls for the latest pod
}

func dial(name string, port int) *server {
	connection := must(net.Dial("tcp", loopback(port)))
	return &server{name: name, connection: connection, reader: bufio.NewReader(connection)}
}

func (s *server) post(path string, body []byte, reply *bytes.Buffer) error {
	const head = "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
	s.connection.SetDeadline(time.Now().Add(patience))
	defer func(start time.Time) { s.took += time.Since(start) }(time.Now())
	request := net.Buffers{fmt.Appendf(nil, head, path, s.connection.RemoteAddr(), len(body)), body}
	if _, err := request.WriteTo(s.connection); err != nil {
		return err
	}
	response, err := http.ReadResponse(s.reader, nil)
	if err != nil {
		return err
	}
	reply.Reset()
	if _, err = reply.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.200s", path, response.Status, reply)
	}
	return err
}

// schedule makes the calls of config/kube-scheduler.yaml to slicewise: each verb twice, for its two
// entries, and after the first only about the nodes that passed. The others have one entry, and pass all.
func (s *server) schedule(body []byte, about func(nodes []int) []byte) error {
	s.took = 0
	s.score.Reset()
	if err := s.post("/filter", body, &s.verdict); err != nil {
		return err
	}
	if s.name != "slicewise" {
		return s.post("/prioritize", body, &s.score)
	}
	if err := s.readPassed(); err != nil || len(s.passed) == 0 {
		return err
	}
	rest := about(s.passed)
	if err := s.post("/unlisted/filter", rest, &s.spare); err != nil || len(s.passed) == 1 {
		return err
	}
	if err := s.post("/prioritize", rest, &s.score); err != nil {
		return err
	}
	return s.post("/unlisted/prioritize", rest, &s.spare)
}

func (s *server) readPassed() error {
	var verdict struct {
		NodeNames []string
		Nodes     struct {
			Items []struct{ Metadata struct{ Name string } }
		}
		Error string
	}
	if err := json.Unmarshal(s.verdict.Bytes(), &verdict); err != nil || verdict.Error != "" {
		return fmt.Errorf("filter failed: %v %q", err, verdict.Error)
	}
	for _, item := range verdict.Nodes.Items {
		verdict.NodeNames = append(verdict.NodeNames, item.Metadata.Name)
	}
	s.passed = s.passed[:0]
	for _, name := range verdict.NodeNames {
		node, err := nodeIndex([]byte(name))
		if err != nil {
			return err
		}
		s.passed = append(s.passed, node)
	}
	return nil
}

// check makes sure that the latest replies are answers: a server that fails is no faster for it.
func (s *server) check(body []byte, offered int) error {
	if s.name == "echo" {
		if !bytes.Equal(s.verdict.Bytes(), body) {
			return fmt.Errorf("the reply differs from the request")
		}
		return nil
	}
	var verdict filterResult
	if err := json.Unmarshal(s.verdict.Bytes(), &verdict); err != nil {
		return err
	}
	judged := len(verdict.NodeNames) + len(verdict.FailedNodes) + len(verdict.FailedAndUnresolvableNodes)
	if verdict.Nodes != nil {
		judged += len(verdict.Nodes.Items)
	}
	// slicewise leaves out most of the nodes that it did not choose.
	if verdict.Error != "" || judged == 0 || (judged != offered && s.name != "slicewise") {
		return fmt.Errorf("filter judged %d nodes of %d; error: %q", judged, offered, verdict.Error)
	}
	if s.score.Len() == 0 {
		return nil
	}
	return json.Unmarshal(s.score.Bytes(), &[]hostPriority{})
}

// favourite returns a node with the top score.
func (s *server) favourite() (int, error) {
	if len(s.passed) == 1 {
		return s.passed[0], nil
	}
	before, _, found := bytes.Cut(s.score.Bytes(), []byte(`","Score":10}`))
	if !found {
		return unbound, nil
	}
	return nodeIndex(before[bytes.LastIndexByte(before, '"')+1:])
}

func appendRequest(text []byte, p pod, nodes []int, asObjects bool) []byte {
	text = appendPod(append(text, `{"Pod":`...), p, withoutKind, 1)
	if asObjects {
		text = append(text, `,"Nodes":{"metadata":{},"items":[`...)
		for _, node := range nodes {
			text = append(appendNode(text, node, withoutKind, 1), ',')
		}
		return append(text[:len(text)-1], `]},"NodeNames":null}`...)
	}
	text = append(text, `,"Nodes":null,"NodeNames":[`...)
	for _, node := range nodes {
		text = append(appendNodeName(append(text, '"'), node), `",`...)
	}
	return append(text[:len(text)-1], "]}"...)
}

// A sample is one pod's calls to one server, in nanoseconds.
type sample struct {
	Server string `json:"server"`
	Start  int64  `json:"start"`
	Took   int64  `json:"took"`
}

type load struct {
	servers            []*server
	slicewise, control *server
	nodes, offered     int
	asObjects          bool
	body, rest         []byte
	samples            []sample
	placed             int
}

func (l *load) offer(number int, checks bool) error {
	if err := l.order(fmt.Sprintf("/create?arrival=%d", number)); err != nil {
		return err
	}
	random := rand.New(rand.NewSource(int64(number)))
	l.body = appendRequest(l.body[:0], arrival(number), random.Perm(l.nodes)[:l.offered], l.asObjects)
	about := func(nodes []int) []byte {
		l.rest = appendRequest(l.rest[:0], arrival(number), nodes, l.asObjects)
		return l.rest
	}

	for _, turn := range random.Perm(len(l.servers)) {
		s, start := l.servers[turn], time.Now()
		err := s.schedule(l.body, about)
		l.samples = append(l.samples, sample{s.name, start.UnixNano(), int64(s.took)})
		if err == nil && checks {
			err = s.check(l.body, l.offered)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return l.bind(number)
}

// bind settles slicewise's reservation through its watch, as kube-scheduler's binding would.
func (l *load) bind(number int) error {
	node, err := l.slicewise.favourite()
	if err != nil {
		return err
	}
	if node != unbound {
		l.placed++
	}
	return l.order(fmt.Sprintf("/bind?arrival=%d&node=%d", number, node))
}

func (l *load) order(path string) error {
	defer time.Sleep(eventTime)
	return l.control.post(path, nil, &l.control.verdict)
}

func attend(stopped *atomic.Bool) {
	fmt.Println("warm")
	io.Copy(io.Discard, os.Stdin)
	stopped.Store(true)
}

func runLoad(flags *flag.FlagSet, arguments []string) error {
	var l load
	slicewise := flags.Int("slicewise", 0, "its port")
	empty := flags.Int("empty", 0, "the empty extender's port, if it takes part")
	echo := flags.Int("echo", 0, "the echo's port, if it takes part")
	control := flags.Int("control", 0, "the fake API server's control port")
	first := flags.Int("first", 0, "the number of the first pod")
	rounds := flags.Int("rounds", 0, "how many pods to time")
	warmUp := flags.Int("warm-up", 0, "how many pods to offer before those")
	attended := flags.Bool("attended", false, "print a line once warm, and stop when stdin ends")
	flags.IntVar(&l.nodes, "nodes", 0, "the cluster's size")
	flags.IntVar(&l.offered, "offered", 0, "nodes in each request")
	flags.BoolVar(&l.asObjects, "objects", false, "send Node objects, not names")
	addClusterFlag(flags)
	flags.Parse(arguments)

	l.slicewise, l.control = dial("slicewise", *slicewise), dial("control", *control)
	l.servers = []*server{l.slicewise}
	if *empty != 0 {
		l.servers = append(l.servers, dial("empty", *empty))
	}
	if *echo != 0 {
		l.servers = append(l.servers, dial("echo", *echo))
	}
	var stopped atomic.Bool
	round := 0
	for ; round < *warmUp+*rounds && !stopped.Load(); round++ {
		if *attended && round == *warmUp {
			go attend(&stopped)
		}
		if err := l.offer(*first+round, round%checkEvery == 0); err != nil {
			return err
		}
	}
	if 2*l.placed < round {
		return fmt.Errorf("slicewise had a favourite node for only %d pods", l.placed)
	}
	return json.NewEncoder(os.Stdout).Encode(l.samples[*warmUp*len(l.servers):])
}
