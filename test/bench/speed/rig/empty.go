// The empty extender: the least that one written in Go pays.
//
// Nodes are decoded into structs, as with Kubernetes' own types, but times and quantities stay
// strings, and most of the pod is skipped. So a real peer pays somewhat more.

package main

import (
	"encoding/json"
	"flag"
	"net/http"
)

type objectMeta struct {
	Name              string            `json:"name"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	CreationTimestamp string            `json:"creationTimestamp"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	ManagedFields     []struct {
		Manager     string          `json:"manager"`
		Operation   string          `json:"operation"`
		APIVersion  string          `json:"apiVersion"`
		Time        string          `json:"time"`
		FieldsType  string          `json:"fieldsType"`
		FieldsV1    json.RawMessage `json:"fieldsV1"`
		Subresource string          `json:"subresource,omitempty"`
	} `json:"managedFields"`
}

type nodeObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		ProviderID string `json:"providerID"`
	} `json:"spec"`
	Status struct {
		Capacity    map[string]string `json:"capacity"`
		Allocatable map[string]string `json:"allocatable"`
		Conditions  []struct {
			Type               string `json:"type"`
			Status             string `json:"status"`
			LastHeartbeatTime  string `json:"lastHeartbeatTime"`
			LastTransitionTime string `json:"lastTransitionTime"`
			Reason             string `json:"reason"`
			Message            string `json:"message"`
		} `json:"conditions"`
		Addresses []struct {
			Type    string `json:"type"`
			Address string `json:"address"`
		} `json:"addresses"`
		NodeInfo map[string]string `json:"nodeInfo"`
		Images   []struct {
			Names     []string `json:"names"`
			SizeBytes int64    `json:"sizeBytes"`
		} `json:"images"`
	} `json:"status"`
}

type nodeList struct {
	Items []nodeObject `json:"items"`
}

type extenderArgs struct {
	Pod       struct{ Metadata objectMeta }
	Nodes     *nodeList
	NodeNames []string
}

type filterResult struct {
	Nodes                      *nodeList
	NodeNames                  []string
	FailedNodes                map[string]string
	FailedAndUnresolvableNodes map[string]string
	Error                      string
}

type hostPriority struct {
	Host  string
	Score int64
}

func passAll(args *extenderArgs) any {
	return filterResult{Nodes: args.Nodes, NodeNames: args.NodeNames}
}

func scoreAlike(args *extenderArgs) any {
	scores := make([]hostPriority, 0, len(args.NodeNames))
	for _, name := range args.NodeNames {
		scores = append(scores, hostPriority{name, 1})
	}
	if args.Nodes != nil {
		for i := range args.Nodes.Items {
			scores = append(scores, hostPriority{args.Nodes.Items[i].Metadata.Name, 1})
		}
	}
	return scores
}

func webhook(answer func(*extenderArgs) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var args extenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(answer(&args))
	}
}

func runEmptyExtender(flags *flag.FlagSet, arguments []string) error {
	port := flags.Int("port", 0, "where to listen")
	flags.Parse(arguments)

	http.Handle("POST /filter", webhook(passAll))
	http.Handle("POST /prioritize", webhook(scoreAlike))
	return http.ListenAndServe(loopback(*port), nil)
}
