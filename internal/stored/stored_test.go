package stored

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

type item struct {
	Name  string `json:"name"`
	Parts []item `json:"parts,omitempty"`
}

type file struct {
	Schema int               `json:"schema"`
	Main   item              `json:"main"`
	Items  []item            `json:"items"`
	Past   []item            `json:"past,omitempty"`
	Names  map[string]string `json:"names,omitempty"`
}

func TestFieldsOfALaterReleaseSurviveAChange(t *testing.T) {
	const text = `{"schema":1,"new":[1.50],"main":{"name":"m","new":2},"names":{"a":"1","b":"2"},
		"items":[{"name":"moved","new":3},{"name":"stays","new":4},{"name":"renamed","parts":[{"name":"p","new":5}]}]}`
	var f file
	original, err := Decode([]byte("\ufeff"+text), 1, &f)
	if err != nil {
		t.Fatal(err)
	}
	f.Main.Name, f.Items[2].Name = "n", "other"
	f.Past, f.Items = f.Items[:1], append(f.Items[1:], item{Name: "added"})
	delete(f.Names, "a")
	data, err := Encode(f, original)
	var got bytes.Buffer
	const want = `{"schema":1,"main":{"name":"n","new":2},` +
		`"items":[{"name":"stays","new":4},{"name":"other","parts":[{"name":"p","new":5}]},{"name":"added"}],` +
		`"past":[{"name":"moved","new":3}],"names":{"b":"2"},"new":[1.50]}`
	if err = errors.Join(err, json.Compact(&got, data)); err != nil || got.String() != want {
		t.Errorf("got  %s (%v)\nwant %s", &got, err, want)
	}
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	for text, says := range map[string]string{
		`{"schema":2,"main":"of another type"}`: "a later release wrote it: it has schema 2",
		`{}`:                                    "it has schema 0",
		"{\n\"schema\": 1,\n<<<<<<< ours\n}":    "line 3",
		"{\n\"schema\": 1,\n\"items\": 7\n}":    "line 3",
		"":                                      "line 1",
	} {
		if _, err := Decode([]byte(text), 1, new(file)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
