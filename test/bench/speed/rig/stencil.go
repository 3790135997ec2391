// Writing objects at about the speed of copying them.

package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"list":   func(items ...string) []string { return items },
	"times":  func(count int) []struct{} { return make([]struct{}, count) },
	"digest": func(seed any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, seed))) },

	"throughDRA": func() bool { return throughDRA },
}).ParseFS(templateFiles, "*.tmpl"))

var blankPattern = regexp.MustCompile(`@[a-z]+@`)

// A stencil is an object's JSON, after its opening brace, with blanks such as @uid@.
type stencil struct {
	texts  []string // one more than there are blanks
	blanks []string
}

// What sets one object apart from the others of its stencil.
type identity struct {
	id, node, owner, version int
	cards                    uint8
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStencil(file string, data any) stencil {
	var spaced, compact bytes.Buffer
	must(0, templates.ExecuteTemplate(&spaced, file, data))
	must(0, json.Compact(&compact, spaced.Bytes()))
	text := strings.Replace(compact.String(), `"@managed@"`, managedFields(compact.Bytes()), 1)[1:]
	return stencil{blankPattern.Split(text, -1), blankPattern.FindAllString(text, -1)}
}

func (s *stencil) appendTo(text []byte, who identity) []byte {
	for i, blank := range s.blanks {
		text = append(text, s.texts[i]...)
		switch blank {
		case "@node@":
			text = appendNodeName(text, who.node)
		case "@zone@":
			text = append(text, "abc"[who.node%3])
		case "@id@":
			text = strconv.AppendInt(text, int64(who.id), 36)
		case "@uid@":
			text = appendUID(text, who.id)
		case "@claim@":
			text = appendUID(text, claimIDs+who.id)
		case "@card@":
			text = strconv.AppendInt(text, int64(bits.TrailingZeros8(who.cards)), 10)
			who.cards &= who.cards - 1
		case "@owner@":
			text = appendUID(text, -who.owner)
		case "@group@":
			text = appendHex(text, scramble(who.owner), 10)
		case "@version@":
			text = strconv.AppendInt(text, int64(who.version), 10)
		default:
			panic("unknown blank " + blank)
		}
	}
	return append(text, s.texts[len(s.blanks)]...)
}

// managedFields gives a controller the object's metadata and spec, and the kubelet its status.
func managedFields(text []byte) string {
	var object map[string]map[string]any
	must(0, json.Unmarshal(text, &object))
	metadata := object["metadata"]
	wanted := map[string]any{
		"metadata": map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]},
		"spec":     object["spec"],
	}
	seen := map[string]any{"status": object["status"]}

	const common = `"operation":"Update","apiVersion":"v1","time":"2025-06-11T09:41:12Z","fieldsType":"FieldsV1"`
	return fmt.Sprintf(`[{"manager":"kube-controller-manager",%s,"fieldsV1":%s},`+
		`{"manager":"kubelet",%s,"fieldsV1":%s,"subresource":"status"}]`,
		common, must(json.Marshal(fieldsOf(wanted))), common, must(json.Marshal(fieldsOf(seen))))
}

func fieldsOf(value any) map[string]any {
	fields := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			fields["f:"+key] = fieldsOf(member)
		}
	case []any:
		for _, item := range value {
			members, _ := item.(map[string]any)
			for _, key := range []string{"name", "type"} {
				if members[key] != nil {
					fields[fmt.Sprintf(`k:{%q:%q}`, key, members[key])] = fieldsOf(item)
				}
			}
		}
	}
	return fields
}

// scramble is SplitMix64's finalizer: distinct numbers stay distinct, and look random.
func scramble(number int) uint64 {
	x := uint64(number) + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func appendHex(text []byte, value uint64, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		text = append(text, "0123456789abcdef"[value>>shift&15])
	}
	return text
}

func appendUID(text []byte, id int) []byte {
	high := scramble(id)
	low := scramble(int(high))
	text = append(appendHex(text, high>>32, 8), '-')
	text = append(appendHex(text, high>>16, 4), '-')
	text = append(appendHex(text, high, 4), '-')
	text = append(appendHex(text, low>>48, 4), '-')
	return appendHex(text, low, 12)
}

// Names have 45 characters, and differ only in the middle, as a cloud's do.
const nodePrefix, nodeSuffix, nodeDigits = "worker-0a", ".eu-central-1.compute.internal", 6

func appendNodeName(text []byte, index int) []byte {
	return append(appendHex(append(text, nodePrefix...), uint64(index), nodeDigits), nodeSuffix...)
}

func nodeIndex(name []byte) (int, error) {
	digits := strings.TrimSuffix(strings.TrimPrefix(string(name), nodePrefix), nodeSuffix)
	index, err := strconv.ParseInt(digits, 16, 0)
	return int(index), err
}
