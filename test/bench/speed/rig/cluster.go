// The generated cluster. It is the same in every run and every process.

package main

import (
	"fmt"
	"math/rand"
	"strings"
	"sync"
)

const (
	podsPerNode   = 30
	unbound       = -1
	gpu           = "nvidia.com/gpu"
	migSlice      = "nvidia.com/mig-1g.10gb"
	firstArrival  = 1 << 40 // Ids of pods to schedule lie above those of all other pods,
	firstNodeID   = 1 << 41 // and those of nodes above them.
	ownersPerType = 25

	// Items of a list have no kind.
	withKind, withoutKind = true, false
)

// A role says what pods are for, and so which nodes they run on.
type role int

const (
	daemon role = iota
	cpuOnly
	wholeGPUs
	partOfGPU
	namedSlice
	roleCount
)

var shapesOfRole = [roleCount]int{daemon: 8, cpuOnly: 150, wholeGPUs: 150, partOfGPU: 80, namedSlice: 12}

type nodeType struct {
	Name       string
	percent    int
	Cores, GiB int
	Resource   string
	Units      int
	tenants    role
	Labels     map[string]any // after nvidia.com/
}

func gpuLabels(product string, mib, count, replicas int, sharing string, more ...any) map[string]any {
	labels := map[string]any{
		"gpu.product": product, "gpu.memory": mib, "gpu.count": count, "gpu.replicas": replicas,
		"gpu.sharing-strategy": sharing, "mig.strategy": "single", "mps.capable": sharing == "mps",
	}
	for i := 0; i < len(more); i += 2 {
		labels[more[i].(string)] = more[i+1]
	}
	return labels
}

const h100, h100Slice = "NVIDIA-H100-80GB-HBM3", "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"

var nodeTypes = []nodeType{
	{"h100-8", 30, 192, 2048, gpu, 8, wholeGPUs, gpuLabels(h100, 81559, 8, 1, "none")},
	{"a100-4", 15, 96, 680, gpu, 4, wholeGPUs, gpuLabels("NVIDIA-A100-SXM4-40GB", 40960, 4, 1, "none")},
	{"l4-2", 10, 48, 256, gpu, 2, wholeGPUs, gpuLabels("NVIDIA-L4", 23034, 2, 1, "none")},
	{"t4-sliced", 15, 64, 384, gpu, 16, partOfGPU, gpuLabels("Tesla-T4-SHARED", 15360, 4, 4, "time-slicing")},
	{"l4-mps", 5, 48, 256, gpu, 8, partOfGPU, gpuLabels("NVIDIA-L4-SHARED", 23034, 2, 4, "mps")},
	{"h100-mig", 10, 64, 512, gpu, 14, partOfGPU, gpuLabels(h100Slice, 9984, 14, 1, "none",
		"gpu.slices.gi", 1, "gpu.slices.ci", 1, "mig.capable", true,
		"mig.config", "all-1g.10gb", "mig.config.state", "success")},
	{"h100-mixed", 5, 64, 512, migSlice, 14, namedSlice, gpuLabels(h100, 81559, 2, 0, "none",
		"mig.strategy", "mixed", "mig.capable", true,
		"mig.config", "all-1g.10gb", "mig.config.state", "success",
		"mig-1g.10gb.product", h100Slice, "mig-1g.10gb.memory", 9984, "mig-1g.10gb.count", 14,
		"mig-1g.10gb.replicas", 1, "mig-1g.10gb.sharing-strategy", "none",
		"mig-1g.10gb.slices.gi", 1, "mig-1g.10gb.slices.ci", 1)},
	{"general", 10, 64, 256, "", 0, cpuOnly, nil},
}

func typeOfNode(index int) int {
	if uniform {
		return 0
	}
	draw := int(scramble(index) % 100)
	for kind := 0; ; kind++ {
		if draw -= nodeTypes[kind].percent; draw < 0 {
			return kind
		}
	}
}

type shape struct {
	App, Namespace, Owner, Resource   string
	Millicores, MiB, Units, Variables int
	Wishes                            map[string]string // after slicewise/
	Bound                             bool
	role                              role
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.Intn(len(choices))]
}

func newShape(random *rand.Rand, role role, number int) shape {
	s := shape{
		App: fmt.Sprintf("app-%d", number), Namespace: fmt.Sprintf("team-%d", number%40),
		Owner: "ReplicaSet", Resource: gpu, Variables: 2 + random.Intn(12), role: role,
		Millicores: 50 * (1 + random.Intn(24)), MiB: 128 * (1 + random.Intn(32)),
	}
	switch role {
	case daemon:
		s.Namespace, s.Owner, s.Millicores, s.MiB = "kube-system", "DaemonSet", 100, 64*(1+number)
	case wholeGPUs:
		s.Units = pick(random, 1, 1, 1, 1, 1, 2, 2, 4, 8)
		s.Millicores = s.Units * 1000 * (2 + random.Intn(11))
		s.MiB = s.Units * 4096 * (2 + random.Intn(18))
		s.Wishes = pick(random, nil, map[string]string{"accept": "whole"})
	case partOfGPU:
		s.Units, s.Millicores, s.MiB = 1, 2*s.Millicores, 4*s.MiB
		s.Wishes = map[string]string{"accept": "whole,mig,time-sliced,mps"}
		if number%3 == 0 {
			s.Wishes["gpu-memory"] = pick(random, "2Gi", "3Gi")
		}
		if number%8 == 0 {
			s.Wishes["max-sharers"] = "4"
		}
	case namedSlice:
		s.Units, s.Resource, s.MiB = 1, migSlice, 4*s.MiB
	}
	return s
}

// The shapes, and their numbers by role.
var shapes, shapesFor = func() (all []shape, byRole [roleCount][]int) {
	random := rand.New(rand.NewSource(1))
	for role := range roleCount {
		for range shapesOfRole[role] {
			byRole[role] = append(byRole[role], len(all))
			all = append(all, newShape(random, role, len(all)))
		}
	}
	return all, byRole
}()

type pod struct {
	id, shape, node int
	cards           uint8 // Only a pod with a claim has any.
}

// populate gives each node its daemons, GPU pods up to a random load, and CPU-only pods.
func populate(nodes int) []pod {
	random := rand.New(rand.NewSource(2))
	pods := make([]pod, 0, nodes*podsPerNode)
	for node := range nodes {
		kind := &nodeTypes[typeOfNode(node)]
		chosen := append([]int{}, shapesFor[daemon]...)
		for units := random.Intn(kind.Units + 1); units > 0; {
			if number := pick(random, shapesFor[kind.tenants]...); shapes[number].Units <= units {
				chosen = append(chosen, number)
				units -= shapes[number].Units
			}
		}
		for len(chosen) < podsPerNode {
			chosen = append(chosen, pick(random, shapesFor[cpuOnly]...))
		}
		for _, number := range chosen {
			pods = append(pods, pod{id: len(pods), shape: number, node: node})
		}
	}
	// A list is in the order of names, which has nothing to do with nodes.
	random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return pods
}

// successor is a new pod on the same node, with the same GPUs but most often another shape.
func successor(random *rand.Rand, old pod, id int) pod {
	was := &shapes[old.shape]
	for was.role != daemon {
		if number := pick(random, shapesFor[was.role]...); shapes[number].Units == was.Units {
			return pod{id, number, old.node, old.cards}
		}
	}
	return pod{id, old.shape, old.node, old.cards}
}

// arrival is a pod to schedule, of any shape but a daemon's.
func arrival(number int) pod {
	daemons := shapesOfRole[daemon]
	shape := daemons + int(scramble(number)%uint64(len(shapes)-daemons))
	if whole := shapesFor[wholeGPUs]; uniform {
		shape = whole[shape%len(whole)]
	}
	return pod{id: firstArrival + number, shape: shape, node: unbound}
}

type stencilSet struct {
	nodes, pending, running []stencil
}

var stencils = sync.OnceValue(func() *stencilSet {
	var set stencilSet
	for _, kind := range nodeTypes {
		set.nodes = append(set.nodes, newStencil("node.json.tmpl", kind))
	}
	for _, shape := range shapes {
		set.pending = append(set.pending, newStencil("pod.json.tmpl", shape))
		shape.Bound = true
		set.running = append(set.running, newStencil("pod.json.tmpl", shape))
	}
	return &set
})

func appendOpening(text []byte, kind string, hasKind bool) []byte {
	if !hasKind {
		return append(text, '{')
	}
	text = append(append(append(text, `{"kind":"`...), kind...), `","apiVersion":"`...)
	return append(append(text, apiVersionOf(kind)...), `",`...)
}

func apiVersionOf(kind string) string {
	if strings.HasPrefix(kind, "Resource") || kind == "DeviceClass" {
		return draVersion
	}
	return "v1"
}

func appendNode(text []byte, index int, hasKind bool, version int) []byte {
	who := identity{id: firstNodeID + index, node: index, version: version}
	return stencils().nodes[typeOfNode(index)].appendTo(appendOpening(text, "Node", hasKind), who)
}

func (p pod) identity(version int) identity {
	who := identity{p.id, p.node, 1 + p.shape*ownersPerType, version, p.cards}
	if shapes[p.shape].role != daemon {
		who.owner += p.id % ownersPerType
	}
	return who
}

func appendPod(text []byte, p pod, hasKind bool, version int) []byte {
	set := stencils().running
	if p.node == unbound {
		set = stencils().pending
	}
	return set[p.shape].appendTo(appendOpening(text, "Pod", hasKind), p.identity(version))
}
