// A cluster of one type of node, whose GPUs come from the device plugin or through DRA.

package main

import (
	"flag"
	"fmt"
	"math/bits"
	"sync"
)

const (
	draVersion   = "resource.k8s.io/v1"
	firstSliceID = 1 << 42
	claimIDs     = 1 << 43 // is added to the id of a claim's pod.
)

// With either, every node is of the first type and every pod to schedule asks for whole GPUs.
var uniform, throughDRA bool

func addClusterFlag(flags *flag.FlagSet) {
	flags.Func("cluster", "mixed, plugin or dra", func(name string) error {
		uniform, throughDRA = name != "mixed", name == "dra"
		if uniform && !throughDRA && name != "plugin" {
			return fmt.Errorf("no such cluster")
		}
		return nil
	})
}

func (p pod) hasClaim() bool {
	return throughDRA && shapes[p.shape].Units > 0
}

// takeCards takes the first free cards of a node, a bit for each, or none if there are too few.
func takeCards(used *uint8, count int) (taken uint8) {
	if bits.OnesCount8(^*used) < count {
		return 0
	}
	for range count {
		taken |= 1 << bits.TrailingZeros8(^(*used | taken))
	}
	*used |= taken
	return taken
}

type draStencilSet struct {
	class, slice                  stencil
	templates, pending, allocated map[int]stencil // by shape
}

var draStencils = sync.OnceValue(func() *draStencilSet {
	set := draStencilSet{
		newStencil("class", nil), newStencil("slice", nodeTypes[0]),
		map[int]stencil{}, map[int]stencil{}, map[int]stencil{},
	}
	for _, number := range shapesFor[wholeGPUs] {
		shape := shapes[number]
		set.templates[number] = newStencil("claimTemplate", shape)
		set.pending[number] = newStencil("claim", shape)
		shape.Bound = true
		set.allocated[number] = newStencil("claim", shape)
	}
	return &set
})

func appendClaim(text []byte, p pod, hasKind bool, version int) []byte {
	claim := draStencils().allocated[p.shape]
	if p.node == unbound {
		claim = draStencils().pending[p.shape]
	}
	return claim.appendTo(appendOpening(text, "ResourceClaim", hasKind), p.identity(version))
}

// draCount is the number of objects of a kind that never changes.
func draCount(kind string, nodes int) int {
	if !throughDRA {
		return 0
	}
	counts := map[string]int{"DeviceClass": 1, "ResourceClaimTemplate": shapesOfRole[wholeGPUs], "ResourceSlice": nodes}
	return counts[kind]
}

func appendDRAItem(text []byte, kind string, index, version int) []byte {
	item := draStencils().class
	switch kind {
	case "ResourceClaimTemplate":
		item = draStencils().templates[shapesFor[wholeGPUs][index]]
	case "ResourceSlice":
		item = draStencils().slice
	}
	return item.appendTo(append(text, '{'), identity{id: firstSliceID + index, node: index, version: version})
}
