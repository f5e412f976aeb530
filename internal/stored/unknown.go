package stored

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// withUnknown gives the changed value, with all that the whole original had and its known part lacks.
// An element of a list keeps such fields for as long as it is unchanged, wherever it has moved.
func withUnknown(whole, known, changed json.RawMessage) json.RawMessage {
	elements := map[string]json.RawMessage{}
	index(whole, known, elements)
	return merge(whole, known, changed, elements)
}

// index finds the whole form of each list's elements by their known form.
func index(whole, known json.RawMessage, elements map[string]json.RawMessage) {
	wholeFields, wholeList := fields(whole), list(whole)
	for name, value := range fields(known) {
		index(wholeFields[name], value, elements)
	}
	if knownList := list(known); len(knownList) == len(wholeList) {
		for i, element := range knownList {
			elements[string(element)] = wholeList[i]
			index(wholeList[i], element, elements)
		}
	}
}

func merge(whole, known, changed json.RawMessage, elements map[string]json.RawMessage) json.RawMessage {
	if whole != nil && bytes.Equal(known, changed) {
		return whole
	}
	var parts [][]byte
	switch changed[0] {
	case '[':
		for _, element := range list(changed) {
			parts = append(parts, merge(elements[string(element)], element, element, elements))
		}
		return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
	case '{':
		add := func(name string, value json.RawMessage) {
			quoted, _ := json.Marshal(name)
			parts = append(parts, slices.Concat(quoted, []byte(":"), value))
		}
		wholeFields, knownFields, changedFields := fields(whole), fields(known), fields(changed)
		for _, name := range names(changed) {
			add(name, merge(wholeFields[name], knownFields[name], changedFields[name], elements))
		}
		for _, name := range slices.Sorted(maps.Keys(wholeFields)) {
			if knownFields[name] == nil && changedFields[name] == nil {
				add(name, wholeFields[name])
			}
		}
		return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
	}
	return changed
}

// fields is empty for all but an object, and list for all but a list.
func fields(value json.RawMessage) (found map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &found)
	return found
}

func list(value json.RawMessage) (found []json.RawMessage) {
	_ = json.Unmarshal(value, &found)
	return found
}

// names lists a sound object's fields in their order, on which a manifest's digest depends.
func names(object json.RawMessage) (found []string) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	for _, _ = decoder.Token(); decoder.More(); _ = decoder.Decode(new(json.RawMessage)) {
		name, _ := decoder.Token()
		found = append(found, name.(string))
	}
	return found
}
