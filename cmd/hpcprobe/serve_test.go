package main

import (
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/cli"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer"
)

func TestServe(t *testing.T) {
	const token = "a token for tests only"
	for name, c := range map[string]struct {
		token, flags string
		status       exit.Status
		says         string
	}{
		"until its time is up": {token, "", exit.Passed, "listening on 127.0.0.1:"},
		"no token":             {"", "", exit.Usage, transfer.TokenVariable},
		"a short token":        {"secret", "", exit.Usage, "at least 16"},
		"no token file":        {token, "--token-file /no/such/file", exit.Usage, "/no/such/file"},
		"no profile":           {token, "--profile /no/such/file", exit.Usage, "/no/such/file"},
		"no time":              {token, "--timeout 0s", exit.Usage, "must be positive"},
		"a bad address":        {token, "--listen 127.0.0.1:99999", exit.Usage, "--listen"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(transfer.TokenVariable, c.token)
			var out strings.Builder
			root := rootCommand()
			root.SetArgs(strings.Fields("serve --listen 127.0.0.1:0 --timeout 200ms " + c.flags))
			root.SetErr(&out)
			status := cli.Run(t.Context(), root)
			if status != c.status || !strings.Contains(out.String(), c.says) || c.token != "" && strings.Contains(out.String(), c.token) {
				t.Errorf("got status %d and\n%s", status, &out)
			}
		})
	}
}
