package armtest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Object is a JSON object, whose parts are named by paths such as "properties.zones.0".
type Object map[string]any

// Get returns nil for what is not there.
func (o Object) Get(path string) (at any) {
	at = map[string]any(o)
	for name := range strings.SplitSeq(path, ".") {
		if list, ok := at.([]any); ok {
			i, _ := strconv.Atoi(name)
			if at = nil; i < len(list) {
				at = list[i]
			}
		} else {
			at = asObject(at)[name]
		}
	}
	return at
}

func asObject(v any) Object {
	if o, ok := v.(Object); ok {
		return o
	}
	o, _ := v.(map[string]any)
	return o
}

// Text prints a string, number or flag, and is empty for what is not there.
func (o Object) Text(path string) string {
	switch v := o.Get(path).(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

// List returns the objects of a list.
func (o Object) List(path string) (objects []Object) {
	list, _ := o.Get(path).([]any)
	for _, item := range list {
		objects = append(objects, asObject(item))
	}
	return objects
}

func (o Object) set(path string, v any) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		o[name] = v
		return
	}
	if o[name] == nil {
		o[name] = Object{}
	}
	asObject(o[name]).set(rest, v)
}

func (o Object) String() string {
	data, _ := json.Marshal(map[string]any(o)) // it came from JSON
	return string(data)
}

func (o Object) clone() (copied Object) {
	_ = json.Unmarshal([]byte(o.String()), &copied) // as above
	return copied
}
