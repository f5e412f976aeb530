package qemu

import (
	"encoding/json"
	"fmt"
	"io"
)

// monitor asks QEMU questions in its machine protocol, one at a time.
type monitor struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func newMonitor(socket io.ReadWriter) *monitor {
	return &monitor{json.NewEncoder(socket), json.NewDecoder(socket)}
}

type request struct {
	Execute   string            `json:"execute"`
	Arguments map[string]string `json:"arguments,omitempty"`
}

// userNetwork opens the conversation, and returns the table of the user network's sockets.
func (m *monitor) userNetwork() (string, error) {
	if _, err := ask[struct{}](m, request{Execute: "qmp_capabilities"}); err != nil {
		return "", err
	}
	return ask[string](m, request{"human-monitor-command", map[string]string{"command-line": "info usernet"}})
}

func (m *monitor) status() (string, error) {
	reply, err := ask[struct{ Status string }](m, request{Execute: "query-status"})
	return reply.Status, err
}

func ask[T any](m *monitor, question request) (answer T, err error) {
	err = m.requests.Encode(question)
	// The greeting and events come in between, and have neither field.
	for err == nil {
		var reply struct {
			Return *T
			Error  *struct{ Desc string }
		}
		switch err = m.replies.Decode(&reply); {
		case err == nil && reply.Return != nil:
			return *reply.Return, nil
		case reply.Error != nil:
			return answer, fmt.Errorf("QEMU refused %s: %s", question.Execute, reply.Error.Desc)
		}
	}
	return answer, fmt.Errorf("asking QEMU for %s: %w", question.Execute, err)
}
