// A Prometheus that has a default dcgm-exporter's series for the generated cluster. It evaluates
// nothing: each of slicewise's queries is known by a word, and its reply is ready.

package main

import (
	"flag"
	"fmt"
	"math/rand"
	"net/http"
	"strings"
)

const mebibyte, instancesPerCard = 1 << 20, 7

type measuredDevice struct {
	place, holder, uuid string // labels, as JSON members
	used, capacity      int    // bytes
	busy                float64
}

func podLabels(namespace, name string) string {
	return fmt.Sprintf(`,"sw_namespace":%q,"sw_pod":%q`, namespace, name)
}

// devicesOf deals the pods out over a node's devices. Each is labelled with its last pod.
func devicesOf(random *rand.Rand, node int, tenants []pod) []measuredDevice {
	kind := &nodeTypes[typeOfNode(node)]
	replicas, _ := kind.Labels["gpu.replicas"].(int)
	mib, _ := kind.Labels["gpu.memory"].(int)
	isPartitioned := kind.Labels["mig.config"] != nil
	if isPartitioned {
		mib = 9984
	}
	devices := make([]measuredDevice, kind.Units/max(replicas, 1))
	for i := range devices {
		card := fmt.Sprintf(`"gpu":"%d"`, i)
		if isPartitioned {
			card = fmt.Sprintf(`"GPU_I_ID":"%d","GPU_I_PROFILE":"1g.10gb","gpu":"%d"`,
				7+i%instancesPerCard, i/instancesPerCard)
		}
		devices[i] = measuredDevice{
			place:    fmt.Sprintf(`%s,"sw_node":"%s"`, card, appendNodeName(nil, node)),
			holder:   podLabels("gpu-operator", "nvidia-dcgm-exporter-x7k2p"),
			uuid:     fmt.Sprintf(`,"UUID":"GPU-%s"`, appendUID(nil, 64*node+i)),
			capacity: mib * mebibyte,
		}
	}
	next := 0
	for _, tenant := range tenants {
		s := &shapes[tenant.shape]
		name := stencil{[]string{s.App + "-", "-", ""}, []string{"@group@", "@id@"}}
		for range s.Units {
			device := &devices[next%len(devices)]
			device.holder = podLabels(s.Namespace, string(name.appendTo(nil, tenant.identity(0))))
			device.used += random.Intn(device.capacity / max(replicas, 1))
			device.busy = random.Float64()
			next++
		}
	}
	return devices
}

// The first reply whose word is in a query answers it. A sample's value may be nil, for none.
var replies = []struct {
	word   string
	sample func(d *measuredDevice) (labels string, value any)
}{
	{"UUID", func(d *measuredDevice) (string, any) { return d.place + d.holder + d.uuid, d.used }},
	{"XID", func(d *measuredDevice) (string, any) { return "", nil }},
	{"DRAM", func(d *measuredDevice) (string, any) {
		if d.busy > 0 {
			return "", nil
		}
		return d.place, 0
	}},
	{"FB_FREE", func(d *measuredDevice) (string, any) { return d.place, d.capacity }},
	{"GPU_UTIL", func(d *measuredDevice) (string, any) { return d.place, d.busy }},
	{"FB_USED", func(d *measuredDevice) (string, any) { return d.place + d.holder, d.used }},
}

func runPrometheus(flags *flag.FlagSet, arguments []string) error {
	port := flags.Int("port", 0, "where to listen")
	nodes := flags.Int("nodes", 0, "how many nodes")
	addClusterFlag(flags)
	flags.Parse(arguments)

	tenants := make([][]pod, *nodes)
	for _, p := range populate(*nodes) {
		tenants[p.node] = append(tenants[p.node], p)
	}
	var devices []measuredDevice
	random := rand.New(rand.NewSource(3))
	for node := range tenants {
		devices = append(devices, devicesOf(random, node, tenants[node])...)
	}
	random.Shuffle(len(devices), func(i, j int) { devices[i], devices[j] = devices[j], devices[i] })

	bodies := make([][]byte, len(replies))
	for i, reply := range replies {
		var samples []string
		for d := range devices {
			if labels, value := reply.sample(&devices[d]); value != nil {
				samples = append(samples, fmt.Sprintf(`{"metric":{%s},"value":[1749634872.123,"%v"]}`, labels, value))
			}
		}
		bodies[i] = fmt.Appendf(nil, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`,
			strings.Join(samples, ","))
	}
	http.HandleFunc("POST /api/v1/query", func(w http.ResponseWriter, r *http.Request) {
		for i, reply := range replies {
			if strings.Contains(r.FormValue("query"), reply.word) {
				w.Header().Set("Content-Type", "application/json")
				w.Write(bodies[i])
				return
			}
		}
		http.Error(w, "the rig does not know this query", http.StatusBadRequest)
	})
	return http.ListenAndServe(loopback(*port), nil)
}
